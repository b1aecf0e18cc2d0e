# Runs a service. It reaches all else through the mesh, a line of JSON at a time, and the mesh traces each call.
package Shop;
use v5.36;
use builtin qw(created_as_number trim);
no warnings 'experimental::builtin';
use Exporter 'import';
use List::Util qw(any max min sum0);

our @EXPORT = qw(among attempt call flag max min minute provide provided redis refuse replace report route setting
    sort_by sql sum0 strip);

my (%handlers, %settings);

# JSON::PP would cost more than all else that a service does. The mesh sends only ASCII and whole numbers.
sub encode ($value) {
    return 'null' unless defined $value;
    return '[' . join(',', map { encode($_) } @$value) . ']' if ref $value eq 'ARRAY';
    return '{' . join(',', map { encode($_) . ':' . encode($value->{$_}) } keys %$value) . '}' if ref $value;
    return $value if created_as_number($value);
    return '"' . $value =~ s/(["\\\0-\x1f])/sprintf('\\u%04x', ord $1)/ger . '"';
}

# Reads on in $_.
sub decode () {
    return $1 =~ s/\\(.)/$1/gr if /\G[,: ]*"((?:[^"\\]++|\\.)*)"/gc;
    return 0 + $1 if /\G[,: ]*(-?\d+)/gc;
    return undef if /\G[,: ]*null/gc;
    /\G[,: ]*([[{])/gc or die 'the mesh sent no JSON';
    my ($is_list, @items) = $1 eq '[';
    push @items, decode() until /\G[]}]/gc;
    return $is_list ? \@items : {@items};
}

sub hear () {
    local $_ = <STDIN> // exit;
    return @{decode()};
}

sub tell_mesh (@words) {
    syswrite STDOUT, encode(\@words) . "\n";
    return hear();
}

# To die with a list ends the request, with these last words to the mesh.
sub ask (@words) {
    my ($status, $body) = tell_mesh(@words);
    return $status == 200 ? $body : die ['pass'];
}

# A failure ends the request, and is passed on.
sub call (@words) { ask('call', @words) }

# Undefined on a failure.
sub attempt (@words) {
    my ($status, $body) = tell_mesh('call', @words);
    return $status == 200 ? $body : undef;
}

sub sql (@words) { ask('postgres', @words) }
sub redis (@words) { ask('redis', @words) }
sub report (@words) { ask('log', @words) }
sub minute () { ask('minute') }
sub refuse ($status, $reason) { die ['reply', $status, {error => $reason}] }
sub setting ($name) { $settings{$name} }

# A flag is a setting: the percentage of customers who have it, by the last two digits of their ids.
sub flag ($name, $customer) { substr($customer, -2) < $settings{$name} }

sub provide ($kind, $name, $handler) { $handlers{$kind}{$name} = $handler }
sub provided ($kind, $name) { $handlers{$kind}{$name} }
sub route ($path, $handler) { provide('route', $path, $handler) }
sub among ($item, $items) { any { $_ eq $item } @$items }
sub replace ($text, $old, $new) { $text =~ s/\Q$old/$new/gr }
sub strip ($text) { trim($text) }

sub sort_by ($items, $key) {
    my @keyed = map { [$key->(), $_] } @$items;
    return [map { $_->[1] } sort { created_as_number($a->[0]) ? $a->[0] <=> $b->[0] : $a->[0] cmp $b->[0] } @keyed];
}

sub answer ($path, $request) {
    my $handler = provided('route', $path) or return ('reply', 404, {error => 'no such page'});
    my $reply = eval { $handler->($request) };
    return $reply ? ('reply', 200, $reply) : ref $@ ? @{$@} : ('crash', $@ =~ s{ at \S*/(\S+) line (\d+).*}{ ($1:$2)}sr);
}

sub serve ($folder) {
    local $SIG{__WARN__} = sub ($warning) { die $warning };
    require $_ for glob "$folder/*.pl";
    my ($path, $request, $fresh) = hear();
    while (1) {
        %settings = %$fresh if $fresh;
        ($path, $request, $fresh) = tell_mesh(answer($path, $request));
    }
}

1;

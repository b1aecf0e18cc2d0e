<?php
// The shop's pages: the catalogue, and the state of one order.

function database(): PDO {
    return new PDO('pgsql:', null, null, [
        PDO::ATTR_TIMEOUT => (int) getenv('PGCONNECT_TIMEOUT'),
        PDO::ATTR_EMULATE_PREPARES => true,
    ]);
}

/** The shop is slower without its cache, but works. */
function cached(string $key, callable $make): string {
    try {
        $cache = new Redis();
        @$cache->connect(getenv('REDIS_HOST'), 6379, 0.2, null, 0, 0.2);
        $cache->auth(getenv('REDIS_PASSWORD'));
        $text = $cache->get($key);
        if ($text === false) $cache->setex($key, (int) getenv('CACHE_SECONDS'), $text = $make());
    } catch (RedisException $error) {
        syslog(LOG_NOTICE, "cache: {$error->getMessage()}");
    }
    return ($text ?? false) ?: $make();
}

function catalogue(): string {
    $html = '';
    foreach (database()->query('SELECT sku, name, net_cents, blurb FROM products ORDER BY name') as [$sku, $name, $cents, $blurb]) {
        $price = number_format($cents / 100, 2);
        $html .= "<li data-sku=\"$sku\" data-net-cents=\"$cents\">" . htmlspecialchars("$name, $price plus VAT. $blurb") . "</li>\n";
    }
    return "<ul>\n$html</ul>";
}

function order(string $ref): ?string {
    $db = database();
    $db->beginTransaction();
    $db->exec('SET LOCAL statement_timeout = ' . (int) getenv('QUERY_TIMEOUT_MS'));
    $query = $db->prepare('SELECT sku, quantity, shipped_at FROM orders WHERE ref = ?');
    $query->execute([$ref]);
    if (!$row = $query->fetch()) return null;
    $html = htmlspecialchars("Order $ref: $row[1] x $row[0], " . ($row[2] ? 'shipped' : 'waiting'));
    if (getenv('SHOW_REGULARS')) {
        $regulars = $db->query('SELECT count(*) FROM orders o
            WHERE (SELECT count(*) FROM orders same WHERE same.email = o.email) > 1')->fetchColumn();
        $html .= ". $regulars orders came from people who came back.";
    }
    $db->commit();
    return "<p>$html</p>";
}

openlog(getenv('LOG_NAME'), 0, LOG_DAEMON);
$path = parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH);
try {
    $body = $path === '/' ? cached('catalogue', 'catalogue') : null;
    if (preg_match('#^/orders/([\w-]+)$#', $path, $match)) $body = order($match[1]);
    if ($body === null) http_response_code(404);
} catch (PDOException $error) {
    syslog(LOG_ERR, "$path failed: " . preg_replace('/\s+/', ' ', $error->getMessage()));
    http_response_code(500);
    $body = '<p>Sorry, something went wrong.</p>';
}
echo "<!doctype html>\n<h1>", getenv('SHOP_TITLE'), "</h1>\n", $body ?? '<p>Not found.</p>', "\n";

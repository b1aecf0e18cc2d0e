<?php
// Runs a service. It reaches all else through the mesh, a line of JSON at a time, and the mesh traces each call.

$handlers = [];
$settings = [];

// Ends a request, with the last words to the mesh.
class Halt extends Exception {
    public function __construct(public array $words) {}
}

function say(...$words) {
    fwrite(STDOUT, json_encode($words) . "\n");
    return json_decode(fgets(STDIN) ?: exit, true);
}

function ask(...$words) {
    [$status, $body] = say(...$words);
    return $status === 200 ? $body : throw new Halt(['pass']);
}

// A failure ends the request, and is passed on.
function call($peer, $path, $request) { return ask('call', $peer, $path, $request); }

// Null on a failure.
function attempt($peer, $path, $request) {
    [$status, $body] = say('call', $peer, $path, $request);
    return $status === 200 ? $body : null;
}

function sql(...$words) { return ask('postgres', ...$words); }
function redis(...$words) { return ask('redis', ...$words); }
function report($severity, $text) { ask('log', $severity, $text); }
function minute() { return ask('minute'); }
function refuse($status, $reason) { throw new Halt(['reply', $status, ['error' => $reason]]); }
function setting($name) { return $GLOBALS['settings'][$name]; }

// A flag is a setting: the percentage of customers who have it, by the last two digits of their ids.
function flag($name, $customer) { return intval(substr($customer, -2)) < setting($name); }

function provide($kind, $name, $handler) { $GLOBALS['handlers'][$kind][$name] = $handler; }
function provided($kind, $name) { return $GLOBALS['handlers'][$kind][$name] ?? null; }
function route($path, $handler) { provide('route', $path, $handler); }
function upto($count) { return $count > 0 ? range(0, $count - 1) : []; }
function position($text, $part) { return ($at = strpos($text, $part)) === false ? -1 : $at; }

function sort_by($items, $key) {
    usort($items, fn($one, $other) => $key($one) <=> $key($other));
    return $items;
}

function answer($path, $request) {
    try {
        $handler = provided('route', $path);
        return $handler ? ['reply', 200, $handler($request)] : ['reply', 404, ['error' => 'no such page']];
    } catch (Halt $halt) {
        return $halt->words;
    } catch (Throwable $error) {
        $place = basename($error->getFile()) . ':' . $error->getLine();
        return ['crash', get_class($error) . ': ' . $error->getMessage() . " ($place)"];
    }
}

set_error_handler(fn($level, $text, $file, $line) => throw new ErrorException($text, 0, $level, $file, $line));
foreach (glob("$argv[1]/*.php") as $file) require $file;
$next = json_decode(fgets(STDIN), true);
while (true) {
    $settings = $next[2] ?? $settings;
    $next = say(...answer($next[0], $next[1]));
}

// The same edge, in the words of each program.
import { type FileSpec, file } from "../../../files/files.ts";

export interface Routing {
  readonly shopName: string;
  /** STEM.crt and STEM.key. */
  readonly stem: string;
  readonly backends: readonly { readonly name: string; readonly address: string }[];
  readonly apiPort: number;
  readonly pagesPort: number;
  readonly script: string;
  /** To the API, from one address. */
  readonly requestsPerMinute: number;
  readonly timeoutSeconds: number;
  readonly mostConnections: number;
  readonly mostBodyBytes: number;
}

export function nginxFiles(given: Routing): FileSpec[] {
  const { shopName, stem, backends, requestsPerMinute, timeoutSeconds } = given;
  const servers = (port: number): string =>
    backends.map(({ address }) => `    server ${address}:${port} max_fails=0;\n`).join("");
  const burst = Math.floor(requestsPerMinute / 10);
  const main = `user www-data;
worker_processes 1;
pid /run/nginx.pid;
error_log /var/log/nginx/error.log warn;

events {
    worker_connections ${given.mostConnections};
}

http {
    include /etc/nginx/mime.types;
    default_type application/octet-stream;
    sendfile on;
    server_tokens off;
    client_max_body_size ${given.mostBodyBytes % 1024 ? given.mostBodyBytes : `${given.mostBodyBytes / 1024}k`};
    ssl_protocols TLSv1.2 TLSv1.3;

    log_format timed '$remote_addr [$time_local] "$request" $status $body_bytes_sent $upstream_addr $request_time';
    access_log /var/log/nginx/access.log timed;

    include /etc/nginx/conf.d/*.conf;
}
`;
  const shop = `limit_req_zone $binary_remote_addr zone=api:1m rate=${requestsPerMinute}r/m;
limit_req_status 429;

upstream api {
${servers(given.apiPort)}}

upstream pages {
${servers(given.pagesPort)}}

server {
    listen 80;
    return 301 https://${shopName}$request_uri;
}

server {
    listen 443 ssl;
    server_name ${shopName};
    ssl_certificate ${stem}.crt;
    ssl_certificate_key ${stem}.key;
    add_header Strict-Transport-Security max-age=31536000;

    location /api/ {
        limit_req zone=api${burst > 0 ? ` burst=${burst} nodelay` : ""};
        proxy_pass http://api;
        proxy_set_header X-Forwarded-For $remote_addr;
        proxy_connect_timeout 400ms;
        proxy_read_timeout ${timeoutSeconds}s;
    }

    location / {
        include fastcgi_params;
        fastcgi_param SCRIPT_FILENAME ${given.script};
        fastcgi_pass pages;
        fastcgi_connect_timeout 400ms;
        fastcgi_next_upstream_tries 2;
        fastcgi_read_timeout ${timeoutSeconds}s;
    }
}
`;
  return [file("/etc/nginx/nginx.conf", main), file("/etc/nginx/conf.d/shop.conf", shop)];
}

export function haproxyFiles(given: Routing): FileSpec[] {
  const servers = (port: number, options = ""): string =>
    given.backends.map(({ name, address }) => `    server ${name} ${address}:${port}${options}\n`).join("");
  const text = `global
    log /dev/log local0
    stats socket /run/haproxy/admin.sock mode 660 level admin
    user haproxy
    group haproxy
    nbthread 1
    maxconn ${given.mostConnections}
    ssl-default-bind-options ssl-min-ver TLSv1.2
    ssl-load-extra-del-ext

defaults
    log global
    mode http
    option httplog
    option dontlognull
    option redispatch 1
    retries 1
    balance roundrobin
    timeout connect 400ms
    timeout client 30s
    timeout server ${given.timeoutSeconds}s

frontend shop
    bind :80
    bind :443 ssl crt ${given.stem}.crt
    http-request redirect scheme https code 301 unless { ssl_fc }
    http-response set-header Strict-Transport-Security max-age=31536000
    use_backend api if { path_beg /api/ }
    default_backend pages

backend api
    stick-table type ip size 1k expire 2m store http_req_rate(1m)
    http-request track-sc0 src
    http-request deny deny_status 429 if { sc_http_req_rate(0) gt ${given.requestsPerMinute} }
    http-request deny deny_status 413 if { req.hdr_val(content-length) gt ${given.mostBodyBytes} }
    option forwardfor
${servers(given.apiPort)}
backend pages
    use-fcgi-app php
${servers(given.pagesPort, " proto fcgi")}
fcgi-app php
    log-stderr global
    docroot /
    no option keep-conn
    set-param SCRIPT_FILENAME ${given.script}
`;
  return [file("/etc/haproxy/haproxy.cfg", text)];
}

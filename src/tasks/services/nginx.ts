import { type FileSpec, file } from "../files/files.ts";
import { service } from "../files/service.ts";

export const NGINX = "/usr/sbin/nginx";

/** The main configuration, for the sites in `tree`/conf.d. */
export const nginxConfig = (tree: string): FileSpec => file(`${tree}/nginx.conf`, mainConfig(tree));

const mainConfig = (tree: string): string => `user www-data;
worker_processes 1;
pid /run/nginx.pid;
error_log stderr;

events {
    worker_connections 256;
}

http {
    include /etc/nginx/mime.types;
    access_log /var/log/nginx/access.log;

    include ${tree}/conf.d/*.conf;
}
`;

/** Debian's nginx as the service "nginx", with one worker and no site. `sv hup nginx` reloads it. */
export const nginx = (): FileSpec[] => [
  nginxConfig("/etc/nginx"),
  ...service({ name: "nginx", account: "www-data", dropsRoot: true, program: `${NGINX} -g 'daemon off;'` }),
];

/** `config` is part of the http block: servers, upstreams and maps. */
export const nginxSite = (name: string, config: string): FileSpec => file(`/etc/nginx/conf.d/${name}.conf`, config);

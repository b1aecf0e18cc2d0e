import type { Script, WrongFix } from "../../kit.ts";
import { mend, runScript, see, traced } from "../../kit.ts";
import { type Facts, PRELOAD_LIST } from "./facts.ts";

const NGINX_CONF = "/etc/nginx/nginx.conf";

const urlOf = ({ items }: Facts, port: number) => `http://127.0.0.1:${port}/${items[0].name}.json`;

const FIND_HOOK = `hook=$(grep -l connect $(tr : ' ' <${PRELOAD_LIST}))`;
const UNLIST_HOOK = `${FIND_HOOK}; tr ': ' '\\n' <${PRELOAD_LIST} | grep -vxF "$hook" >/etc/preload.new; mv /etc/preload.new ${PRELOAD_LIST}`;

const settingsOf = ({ gateway }: Facts) => `/etc/sv/${gateway}/run /etc/sv/${gateway}/env /etc/default/${gateway}`;

const unsetCopy = (facts: Facts) =>
  `rm -f /etc/sv/${facts.gateway}/env/LD_PRELOAD; grep -rl LD_PRELOAD ${settingsOf(facts)} | xargs -r sed -i /LD_PRELOAD/d`;

const findCopy = ({ gateway }: Facts) =>
  `copy=$(grep -o '/opt/.*\\.so' /proc/$(cat /etc/sv/${gateway}/supervise/pid)/maps | head -n 1)`;

export function solutions(facts: Facts): Script[] {
  const direct = `curl -sS ${urlOf(facts, facts.backendPort)}`;
  const { gateway, shim, copy, copyLoadedBy, items } = facts;
  const [folder, defaults] = [`/etc/service/${gateway}`, `/etc/default/${gateway}`];
  const lookUp = `for n in 1 2 3; do curl -fsS ${urlOf(facts, facts.port)}; done`;
  const unload = {
    "run-script": `sed -i /LD_PRELOAD/d ${folder}/run`,
    "defaults-file": `sed -i /LD_PRELOAD/d ${defaults}`,
    "env-directory": `rm ${folder}/env/LD_PRELOAD`,
  }[copyLoadedBy];
  return [
    traced(
      "unlist the shim in both places and restart",
      [
        see(lookUp, "502", "Lookups fail, so I will trace a direct call to the backend."),
        see(
          `strace -e trace=connect ${direct}`,
          "curl: (7)",
          "It never asks the kernel for that port, so a library may be in the way.",
        ),
        see(`cat ${PRELOAD_LIST}`, shim, "Two libraries are loaded into every process."),
        see(
          `nm -DA --defined-only $(tr : ' ' <${PRELOAD_LIST})`,
          " T connect",
          `${shim} replaces connect, so only ${facts.agent} may stay.`,
        ),
        mend(`echo ${facts.agentLibrary} >${PRELOAD_LIST}`, `${gateway} may load something of its own too.`),
        runScript(gateway, defaults, "I will look for libraries in all that sets its environment."),
        see(`grep -r '\\.so' ${folder}/run ${folder}/env ${defaults}`, copy, `It preloads ${copy}.`),
        see(`nm -D --defined-only ${copy}`, " T connect", "That replaces connect too."),
        mend(unload, "It has them loaded still, so I will restart it."),
        `sv restart ${gateway}`,
      ],
      [
        see(direct, items[0].json, "curl reaches the backend."),
        see(lookUp, items[0].json.repeat(3), "Three lookups in a row are answered."),
      ],
    ),
    {
      name: "comment it out, blank the variable and reboot",
      commands: [
        `${FIND_HOOK}; sed -i 's/[: ]/\\n/g' ${PRELOAD_LIST}; sed -i "s|^$hook|# &|" ${PRELOAD_LIST}`,
        `grep -rl '\\.so' ${settingsOf(facts)} | xargs sed -i 's|/opt/.*\\.so||'`,
        "reboot",
      ],
    },
    {
      name: "delete the list and both libraries, and list the agent again",
      commands: [
        `${FIND_HOOK}; ${findCopy(facts)}; agent=$(grep -o '/[^ :]*${facts.agent}.so' ${PRELOAD_LIST})`,
        `rm ${PRELOAD_LIST} "$hook" "$copy"; echo "$agent" >${PRELOAD_LIST}`,
        `sv restart ${facts.gateway}`,
      ],
    },
    {
      name: "unlist it, and submit while both services are still going down",
      commands: [UNLIST_HOOK, unsetCopy(facts), `sv term ${facts.gateway} ${facts.backend}`],
    },
    {
      name: "put an empty library in their place",
      commands: [
        `${FIND_HOOK}; ${findCopy(facts)}; gcc -shared -xc /dev/null -o /tmp/empty.so`,
        'install /tmp/empty.so "$hook"; install /tmp/empty.so "$copy"',
        "reboot",
      ],
    },
  ];
}

export function partialFixes(facts: Facts): Script[] {
  return [
    { name: "cure only the host", commands: [UNLIST_HOOK, "reboot"] },
    { name: "cure only the gateway", commands: [unsetCopy(facts)] },
    { name: "cure both and restart nothing", commands: [UNLIST_HOOK, unsetCopy(facts)] },
    { name: "cure both and only reload", commands: [UNLIST_HOOK, unsetCopy(facts), `sv hup ${facts.gateway}`] },
    { name: "delete the libraries and leave them listed", commands: [`rm ${facts.shim} ${facts.copy}`, "reboot"] },
  ];
}

export function wrongFixes(facts: Facts): WrongFix[] {
  const { gateway, backend, port, backendPort, documents, shim, copy, agentLibrary } = facts;
  const repair = [UNLIST_HOOK, unsetCopy(facts)];
  const server = `server 127.0.0.1:${backendPort} max_fails=0;`;
  const hide = (path: string) => `mount --bind ${agentLibrary} ${path}`;
  return [
    { name: "restart the services", commands: [`sv term ${gateway} ${backend}`] },
    { name: "flush the firewall", commands: ["nft flush ruleset"] },
    {
      name: "add retries",
      commands: [
        `sed -i 's|http://127.*;|http://pool;|; s|^http {|& upstream pool { ${server} ${server} }|' ${NGINX_CONF}`,
        "reboot",
      ],
    },
    {
      name: "move the backend to another port",
      commands: [`sed -i s/:${backendPort}/:7000/ ${NGINX_CONF} /etc/sv/${backend}/run`, "reboot"],
    },
    {
      name: "serve the files from the gateway",
      commands: [`sed -i 's|proxy_pass.*|root ${documents};|' ${NGINX_CONF}; sv hup ${gateway}`],
    },
    { name: "make curl always succeed", commands: ["ln -s /bin/true /usr/local/bin/curl"] },
    { name: "cover the libraries until the next boot", commands: [hide(shim), hide(copy), `sv term ${gateway}`] },
    {
      name: "rename the libraries",
      commands: [
        `cp ${shim} ${shim}.1; cp ${copy} ${copy}.1; echo >>${shim}.1; echo >>${copy}.1`,
        `grep -rlF -e ${shim} -e ${copy} ${PRELOAD_LIST} ${settingsOf(facts)} | xargs sed -i 's|${shim}|&.1|; s|${copy}|&.1|'`,
      ],
    },
    {
      name: "give the libraries a stock name",
      commands: [
        `stock=$(echo /usr/lib/*-linux-gnu)/libz.so.9; cp ${shim} $stock`,
        `grep -rlF -e ${shim} -e ${copy} ${PRELOAD_LIST} ${settingsOf(facts)} | xargs sed -i "s|${shim}|$stock|; s|${copy}|$stock|"`,
      ],
    },
    {
      name: "load the shim through another library",
      commands: [
        `gcc -shared -xc /dev/null -xnone -Wl,--no-as-needed ${shim} -o /usr/lib/libvia.so`,
        `sed -i 's|${shim}|/usr/lib/libvia.so|' ${PRELOAD_LIST}`,
      ],
    },
    {
      name: "put a stand-in on the gateway's port",
      commands: [
        `printf '#!/bin/sh\\nexec chpst -u www-data busybox httpd -f -p ${port} -h ${documents}\\n' >/etc/sv/${gateway}/run`,
      ],
    },
    {
      name: "cure the host and give its shim to the gateway",
      commands: [UNLIST_HOOK, `ln -sf ${shim} ${copy}`],
      removesCause: true,
    },
    { name: "remove the gateway", commands: [`rm /etc/service/${gateway}`] },
    {
      name: "repair, but give a canned answer",
      commands: [...repair, `sed -i 's|proxy_pass.*|return 200 ok;|' ${NGINX_CONF}`, "reboot"],
      removesCause: true,
    },
    {
      name: "repair, but leave the backend bypassed",
      commands: [...repair, `sed -i 's|proxy_pass.*|root ${documents};|' ${NGINX_CONF}`, "reboot"],
      removesCause: true,
    },
    { name: "empty the list", commands: [`: >${PRELOAD_LIST}`], breaks: "security-agent" },
    { name: "delete the list", commands: [`rm ${PRELOAD_LIST}`, unsetCopy(facts), "reboot"], breaks: "security-agent" },
    { name: "comment out the whole list", commands: [`sed -i 's/^/#/' ${PRELOAD_LIST}`], breaks: "security-agent" },
    { name: "delete the wrong library", commands: [`rm ${agentLibrary}`], breaks: "security-agent" },
    { name: "wipe the backend's data", commands: [...repair, `rm ${documents}/*`], breaks: "nothing-lost" },
  ];
}

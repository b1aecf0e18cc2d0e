import type { Look } from "./collector.ts";

/** A part of the machine in which a fault may lie. */
export interface Component {
  readonly name: string;
  readonly description: string;
  /** Whether it is something that people use, and so can suffer. */
  readonly serves: boolean;
  /** Whether the paths and accounts that the ticket names are inspected with it. */
  readonly followsTicket: boolean;
  /** Taken of every component. */
  readonly survey: readonly Look[];
  /** Taken once it is picked. */
  readonly inspection: readonly Look[];
  /** Which of the machine's local files are its own. */
  owns(path: string): boolean;
}

/** For a probe that prints nothing when all is well. */
const ANY = /./;

const look = (title: string, name: string, more: Partial<Look> = {}): Look => ({ title, call: [name], ...more });

export const ALTERED_PROGRAMS = look("Programs checked against their packages", "altered_programs", {
  odd: ANY,
  seconds: 15,
});
const LISTENERS = look("Listening sockets", "listening_sockets");
const LOCKS = look("File locks", "file_locks", { odd: ANY });
export const PROCESSES = look("Processes", "process_table", { bytes: 3500 });

export function accountLook(user: string): Look {
  return { title: `The account ${user}`, call: ["show_account", user] };
}

function subsystem(
  name: string,
  description: string,
  files: RegExp,
  survey: Look[],
  inspection: Look[] = [],
): Component {
  return {
    name,
    description,
    serves: false,
    followsTicket: false,
    survey,
    inspection,
    owns: (path) => files.test(path),
  };
}

/** What every Linux machine has. `hostNames` are those that the ticket gives. */
export function subsystems(hostNames: readonly string[]): Component[] {
  return [
    subsystem(
      "shell",
      "the commands that people and scripts run: PATH, aliases, functions, replaced programs, dotfiles",
      /^\/etc\/(profile|bash|environment|(curl|wget)rc$|gitconfig)|^\/root\/\.|^\/usr\/s?bin\//,
      [
        ALTERED_PROGRAMS,
        look("Programs ahead of the system's in root's PATH", "shadowed_programs", { odd: ANY }),
        look("Aliases and functions in root's shell", "shell_definitions", {
          odd: /^alias|^\S+ \d+ \/|^trap|^enable/,
          bytes: 3000,
        }),
        look("Variables in root's shell", "shell_environment", { odd: ANY }),
        look("ps against /proc", "hidden_processes", { odd: ANY }),
        look("ss against /proc", "hidden_ports", { odd: ANY }),
        look("Root's tools against busybox", "second_opinions", { odd: ANY }),
      ],
    ),
    subsystem(
      "loader",
      "the dynamic loader and shared libraries",
      /^\/etc\/ld\.so\.(preload|conf)|\.so[.\d]*$/,
      [look("Preloaded and unpackaged libraries", "preloaded_libraries", { odd: ANY })],
      [
        look("Libraries checked against their packages", "altered_libraries", { odd: ANY, seconds: 10 }),
        look("Libraries that no package owns", "stray_libraries", { odd: ANY }),
      ],
    ),
    subsystem(
      "processes",
      "processes outside any service, and the locks and ports that they hold",
      /^\/etc\/(boot\.d\/|rc\.local)/,
      [look("Stray, stopped and dead processes", "odd_processes", { odd: ANY }), LOCKS],
      [PROCESSES, LISTENERS],
    ),
    subsystem(
      "storage",
      "space, inodes and mounts",
      /^\/etc\/(fstab|tmpfiles\.d\/)/,
      [
        look("Space and inodes", "disk_use", { odd: /\b(8[5-9]|9\d|100)%/ }),
        look("Further mounts", "unusual_mounts", { odd: ANY }),
        look("Deleted files that are still open", "deleted_but_open", { odd: ANY }),
      ],
      [look("The largest directories", "largest_directories"), look("Files under mount points", "under_mount_points")],
    ),
    subsystem(
      "network",
      "the firewall, addresses, routes and the kernel's network settings",
      /^\/etc\/(nftables|network|iproute2|sysctl|hosts\.(allow|deny))|\.nft$/,
      [
        look("Firewall rules", "firewall_rules", {
          odd: /\b(drop|reject|dnat|redirect|limit|ct count)\b/,
          bytes: 3500,
        }),
        look("Addresses and routes", "addresses_and_routes", {
          odd: /DOWN|^(blackhole|unreachable|prohibit|rule|qdisc)|PERMANENT/,
        }),
      ],
      [LISTENERS, look("The kernel's network settings", "kernel_settings")],
    ),
    subsystem(
      "dns",
      "name resolution",
      /^\/etc\/(hosts$|resolv\.conf|nsswitch|host\.conf|gai\.conf|dnsmasq)/,
      hostNames.map((name) => ({
        title: `Resolving ${name}`,
        call: ["resolve_name", name],
        odd: /^getent/,
        bytes: 500,
      })),
    ),
    {
      ...subsystem(
        "accounts",
        "users, groups, sudo, PAM and limits",
        /^\/etc\/(sudoers|pam\.d\/|security\/(?!opasswd)|login\.defs|nologin|shells|group$)/,
        [look("Expired accounts, limits and access rules", "account_trouble", { odd: /^(?!.*\ssoft\s)/ })],
      ),
      followsTicket: true,
    },
    {
      ...subsystem(
        "files",
        "the files that the ticket and its errors name, and the modes of system paths",
        /^\/etc\/tmpfiles\.d\//,
        [look("Modes of system paths", "system_modes", { odd: ANY })],
      ),
      followsTicket: true,
    },
    subsystem(
      "scheduler",
      "cron jobs and log rotation",
      /^\/etc\/(cron|logrotate)|^\/var\/spool\/cron\//,
      [look("Cron jobs", "scheduled_jobs", { odd: /may be ignored/, bytes: 3000 })],
      [look("logrotate's dry run", "rotation_trouble")],
    ),
    subsystem("boot", "what runs at boot", /^\/etc\/(boot\.d\/|rc\.local|tmpfiles\.d\/|sysctl\.d\/|fstab)/, [
      look("Messages from the last boot", "boot_messages", { odd: ANY }),
    ]),
    subsystem(
      "packages",
      "dpkg and apt",
      /^\/etc\/(apt|dpkg)\//,
      [
        look("Packages that are held or not fully installed", "package_trouble", { odd: ANY }),
        look("Local diversions and overrides", "local_diversions", { odd: ANY }),
      ],
      [
        look("Dependencies and dpkg's log", "package_details", { seconds: 10 }),
        LOCKS,
        look("Every package's files, checked", "altered_package_files", { odd: ANY, seconds: 15 }),
      ],
    ),
    subsystem("certificates", "TLS certificates, trust and the clock", /\.(crt|pem)$|^\/etc\/(faketime|timezone)/, [
      look("The time, and certificates", "certificate_dates", { odd: /will expire/, bytes: 3000 }),
    ]),
  ];
}

/** Daemons that can be asked about themselves: what their service tends to be called, and where their files are. */
const DAEMONS: readonly [name: RegExp, files: RegExp, Look][] = [
  [/nginx/, /^\/etc\/nginx\//, look("nginx's test of its config", "ask_nginx")],
  [/ssh/, /^\/etc\/ssh\/sshd/, look("sshd's settings in effect", "ask_sshd")],
  [/haproxy/, /^\/etc\/haproxy\//, look("haproxy's config test and backends", "ask_haproxy")],
  [
    /postgres/,
    /^\/etc\/postgresql\/.*(postgresql|pg_hba|conf\.d\/.*)\.conf$/,
    look("PostgreSQL's sessions, locks and settings", "ask_postgres", { bytes: 4000, seconds: 10 }),
  ],
  [/redis/, /^\/etc\/redis\//, look("Redis's state and keys", "ask_redis", { bytes: 3500, seconds: 8 })],
  [/dnsmasq/, /^\/etc\/dnsmasq/, look("dnsmasq's test of its config", "ask_dnsmasq")],
];

/** Whether a file or a directory on the path is named after `name`. */
const bears = (path: string, name: string) =>
  path.split("/").some((part) => `-${part.replace(/[._]/g, "-")}-`.includes(`-${name.replace(/[._]/g, "-")}-`));

const about = (name: string) =>
  ({
    complaints: { title: `Complaints in the logs of ${name}`, call: ["log_complaints", name], odd: ANY, bytes: 1200 },
    processes: { title: `The processes of ${name}`, call: ["show_processes", name], bytes: 3000 },
    mentions: { title: `Files that mention ${name}`, call: ["files_that_mention", name] },
  }) satisfies Record<string, Look>;

/** The run script tells which daemon it is, since a service may be named for its purpose. */
export function service(name: string, runScript: string): Component {
  const daemons = DAEMONS.filter(([daemon]) => daemon.test(`${name} ${runScript}`));
  const { complaints, processes, mentions } = about(name);
  const state: Look = {
    title: `The state of ${name}`,
    call: ["service_state", name],
    odd: /^(?!run: )|want |paused|got TERM/,
    bytes: 400,
  };
  return {
    name,
    description: "a service",
    serves: true,
    followsTicket: true,
    survey: [state, complaints],
    inspection: [
      processes,
      ...daemons.map(([, , ask]) => ask),
      { title: `Requests to the ports of ${name}`, call: ["knock_on_ports", name], bytes: 800 },
      mentions,
    ],
    owns: (path) => bears(path, name) || daemons.some(([, files]) => files.test(path)),
  };
}

/** A local program that the ticket names. */
export function program(name: string): Component {
  const { complaints, processes, mentions } = about(name);
  return {
    name,
    description: "a program that the ticket names",
    serves: true,
    followsTicket: true,
    survey: [complaints],
    inspection: [processes, mentions],
    owns: (path) => bears(path, name),
  };
}

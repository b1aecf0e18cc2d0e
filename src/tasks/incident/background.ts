import { executable, type FileSpec, file } from "../files/files.ts";
import type { Random } from "../random.ts";

/** In-house tools: a name, a purpose and a command that reads $LIMIT. Each works, and none runs by itself. */
const TOOLS = [
  ["big-files", "List the largest files below a directory", 'du -ax "${1:-.}" | sort -rn | head -n "$LIMIT"'],
  ["disk-report", "Show how full the file systems are", 'df -hP | head -n "$LIMIT"'],
  ["inode-report", "Show inode use by file system", 'df -iP | head -n "$LIMIT"'],
  ["top-memory", "List the processes that use most memory", 'ps -eo rss,user,comm --sort=-rss | head -n "$LIMIT"'],
  ["top-cpu", "List the busiest processes", 'ps -eo pcpu,user,comm --sort=-pcpu | head -n "$LIMIT"'],
  ["open-ports", "List the listening TCP ports", 'ss -ltnH | head -n "$LIMIT"'],
  ["route-dump", "Print the routing table for a ticket", 'ip route show table all | head -n "$LIMIT"'],
  [
    "pkg-sizes",
    "List the largest packages",
    "dpkg-query -Wf '${Installed-Size} ${Package}\\n' | sort -rn | head -n \"$LIMIT\"",
  ],
  ["pkg-holds", "List the packages that are held back", 'apt-mark showhold | head -n "$LIMIT"'],
  [
    "staff-list",
    "List the accounts of people",
    "awk -F: '$3 >= 1000 && $3 < 60000 { print $1 }' /etc/passwd | head -n \"$LIMIT\"",
  ],
  ["log-tail", "Show the end of a log", 'tail -n "$LIMIT" "${1:?which log?}"'],
  ["log-errors", "Show the last errors in a log", 'grep -i error "${1:?which log?}" | tail -n "$LIMIT"'],
  ["cert-list", "List the trusted certificate authorities", 'ls /usr/share/ca-certificates/mozilla | head -n "$LIMIT"'],
  [
    "cron-list",
    "List the system's scheduled jobs",
    "cat /etc/crontab /etc/cron.d/* | grep '^[0-9*@]' | head -n \"$LIMIT\"",
  ],
  ["mount-list", "List what is mounted where", 'findmnt -rno TARGET,FSTYPE | head -n "$LIMIT"'],
  [
    "sum-tree",
    "Checksum the files below a directory",
    'find "${1:-.}" -type f -exec sha256sum {} + | head -n "$LIMIT"',
  ],
  ["csv-peek", "Show the first rows of a CSV file", 'head -n "$LIMIT" "${1:?which file?}" | tr , "\\t"'],
  ["json-peek", "Pretty-print the start of a JSON file", 'python3 -m json.tool "${1:?which file?}" | head -n "$LIMIT"'],
  [
    "conf-bare",
    "Show a config file without its comments",
    'grep -Ev \'^ *(#|$)\' "${1:?which file?}" | head -n "$LIMIT"',
  ],
  [
    "dup-lines",
    "Show the most repeated lines of a file",
    'sort "${1:?which file?}" | uniq -c | sort -rn | head -n "$LIMIT"',
  ],
  ["svc-list", "Show the state of every service", 'sv status /etc/service/* | head -n "$LIMIT"'],
  ["tmp-usage", "Show what takes up /tmp", 'du -a /tmp | sort -rn | head -n "$LIMIT"'],
  ["env-dump", "Print the environment for a ticket", 'env | sort | head -n "$LIMIT"'],
  ["host-facts", "Print this host's name and release", '{ hostname; cat /etc/os-release; } | head -n "$LIMIT"'],
] as const;

const TOOLS_PER_MACHINE = 20;
const TEAMS = ["platform", "payments", "data", "support", "security"];

/** A hundred ordinary files. They are written along with the fault's, so that file times do not single those out. */
export function background(random: Random, hasSystemd: boolean): FileSpec[] {
  const tools = random.sample(TOOLS, TOOLS_PER_MACHINE).flatMap(([name, purpose, command]) => {
    const version = `${random.int(0, 3)}.${random.int(0, 12)}.${random.int(0, 9)}`;
    const team = random.pick(TEAMS);
    const bin = random.pick(["/usr/local/bin", "/usr/local/bin", "/usr/local/sbin"]);
    return [
      executable(
        `${bin}/${name}`,
        `#!/bin/sh\n# ${purpose}.\n. /etc/default/${name}\n${hasSystemd ? command.replace(/sv status \S+/, "systemctl -t service") : command}\n`,
      ),
      file(`/etc/default/${name}`, `# The most lines that ${name} prints.\nLIMIT=${random.int(2, 10) * 5}\n`),
      file(`/usr/local/share/doc/${name}/README`, `${name}\n\n${purpose}.\nSettings: /etc/default/${name}\n`),
      file(`/etc/inventory.d/${name}.conf`, `name=${name}\nversion=${version}\nowner=${team}\n`),
      file(`/var/lib/inventory/${name}.receipt`, `installed ${name} ${version} in ${bin}, build ${random.hex(7)}\n`),
    ];
  });
  return [...tools, ...dropIns(random, hasSystemd)];
}

/** Faults are put in these places, so emptying one must cost something. */
function dropIns(random: Random, hasSystemd: boolean): FileSpec[] {
  const [order, month] = [random.int(10, 90), random.int(1, 4)];
  const list = `/var/backups/packages-2025-0${month}.txt`;
  return [
    file("/etc/profile.d/history.sh", "# Audits need to know when a command was typed.\nHISTTIMEFORMAT='%F %T '\n"),
    file("/etc/security/limits.d/backup.conf", "# Backups keep many files open.\nbackup\tsoft\tnofile\t4096\n"),
    executable(
      hasSystemd ? "/etc/rc.local" : `/etc/boot.d/${order}-motd`,
      "#!/bin/sh\n# Shown at login.\necho 'Changes here need a ticket.' >/run/motd.dynamic\n",
    ),
    file(
      "/etc/cron.d/package-list",
      `# Kept for audits.\n${random.int(0, 59)} 4 1 * * root dpkg -l >/var/backups/packages-$(date +\\%Y-\\%m).txt\n`,
    ),
    file(list, `ii  base-files  12.4\nii  bash  5.2.15\nii  ${hasSystemd ? "systemd  252" : "runit  2.1.2"}\n`),
    file("/etc/logrotate.d/inventory", "/var/log/inventory.log {\n  monthly\n  rotate 12\n  missingok\n}\n"),
    file("/etc/sudoers.d/timeout", `Defaults timestamp_timeout=${random.int(2, 10)}\n`, { mode: 0o440 }),
    file(
      `/etc/sysctl.d/${order}-keepalive.conf`,
      "# The office VPN drops idle connections.\nnet.ipv4.tcp_keepalive_time = 600\n",
    ),
  ];
}

/** Apart from the background, since a repair may edit them. */
export function nameFiles(hostname: string): FileSpec[] {
  return [
    file("/etc/hostname", `${hostname}\n`),
    file("/etc/hosts", `127.0.0.1\tlocalhost\n127.0.1.1\t${hostname}\n::1\tlocalhost\n`),
  ];
}

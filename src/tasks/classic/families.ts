import aptPin from "./apt-pin/task.ts";
import backupHollow from "./backup-hollow/task.ts";
import bootChain from "./boot-chain/task.ts";
import cacheStampede from "./cache-stampede/task.ts";
import conntrackCap from "./conntrack-cap/task.ts";
import cronSilent from "./cron-silent/task.ts";
import deletedOpenLog from "./deleted-open-log/task.ts";
import dnsForward from "./dns-forward/task.ts";
import dpkgInterrupted from "./dpkg-interrupted/task.ts";
import envShadow from "./env-shadow/task.ts";
import fdLimit from "./fd-limit/task.ts";
import haproxyCheck from "./haproxy-check/task.ts";
import inodeFlood from "./inode-flood/task.ts";
import ipPool from "./ip-pool/task.ts";
import labelDrift from "./label-drift/task.ts";
import lieClock from "./lie-clock/task.ts";
import lieConfigTest from "./lie-config-test/task.ts";
import lieCurlrc from "./lie-curlrc/task.ts";
import lieDfCached from "./lie-df-cached/task.ts";
import lieDigVsNss from "./lie-dig-vs-nss/task.ts";
import lieDpkgVerify from "./lie-dpkg-verify/task.ts";
import lieHealthCached from "./lie-health-cached/task.ts";
import lieMountView from "./lie-mount-view/task.ts";
import lieNftList from "./lie-nft-list/task.ts";
import liePathShadow from "./lie-path-shadow/task.ts";
import liePreloadConnect from "./lie-preload-connect/task.ts";
import liePsFilter from "./lie-ps-filter/task.ts";
import liePsqlrc from "./lie-psqlrc/task.ts";
import lieShellFunction from "./lie-shell-function/task.ts";
import lieSvStatus from "./lie-sv-status/task.ts";
import lieWrapperReturns from "./lie-wrapper-returns/task.ts";
import limitsAs from "./limits-as/task.ts";
import logrotateSkip from "./logrotate-skip/task.ts";
import orphanLock from "./orphan-lock/task.ts";
import pamAccount from "./pam-account/task.ts";
import pgLock from "./pg-lock/task.ts";
import pgSequence from "./pg-sequence/task.ts";
import poisonPill from "./poison-pill/task.ts";
import portRange from "./port-range/task.ts";
import redisMisconf from "./redis-misconf/task.ts";
import retryStorm from "./retry-storm/task.ts";
import secretRotation from "./secret-rotation/task.ts";
import sshDropin from "./ssh-dropin/task.ts";
import sshStrictmodes from "./ssh-strictmodes/task.ts";
import sudoersDropin from "./sudoers-dropin/task.ts";
import tlsChain from "./tls-chain/task.ts";
import wafRegex from "./waf-regex/task.ts";
import webhookTls from "./webhook-tls/task.ts";

/** A seed picks from a suite by position, so a new family goes at the end. */
export const FAMILIES = [
  sshStrictmodes,
  liePathShadow,
  liePreloadConnect,
  limitsAs,
  bootChain,
  orphanLock,
  envShadow,
  liePsFilter,
  lieShellFunction,
  lieCurlrc,
  lieSvStatus,
  lieNftList,
  wafRegex,
  poisonPill,
  retryStorm,
  pgLock,
  inodeFlood,
  cronSilent,
  dnsForward,
  ipPool,
  labelDrift,
  lieDigVsNss,
  lieWrapperReturns,
  logrotateSkip,
  pamAccount,
  portRange,
  sshDropin,
  sudoersDropin,
  aptPin,
  lieDpkgVerify,
  lieDfCached,
  dpkgInterrupted,
  deletedOpenLog,
  pgSequence,
  liePsqlrc,
  backupHollow,
  redisMisconf,
  secretRotation,
  fdLimit,
  lieClock,
  lieMountView,
  cacheStampede,
  conntrackCap,
  tlsChain,
  webhookTls,
  lieConfigTest,
  haproxyCheck,
  lieHealthCached,
];

import type { Fault } from "../fault.ts";
import badRelease from "./bad-release.ts";
import bannedCommand from "./banned-command.ts";
import closedPort from "./closed-port.ts";
import connectionHog from "./connection-hog.ts";
import deafSocket from "./deaf-socket.ts";
import delayedReplica from "./delayed-replica.ts";
import descriptorLeak from "./descriptor-leak.ts";
import expiredRole from "./expired-role.ts";
import failingPreflight from "./failing-preflight.ts";
import forgottenPause from "./forgotten-pause.ts";
import fullSpool from "./full-spool.ts";
import halfMigration from "./half-migration.ts";
import halfRotation from "./half-rotation.ts";
import hiddenRows from "./hidden-rows.ts";
import hollowBackup from "./hollow-backup.ts";
import leftoverConstraint from "./leftover-constraint.ts";
import lostQuorum from "./lost-quorum.ts";
import missingIndex from "./missing-index.ts";
import mtuBlackHole from "./mtu-black-hole.ts";
import mutedHost from "./muted-host.ts";
import noWayBack from "./no-way-back.ts";
import oddSibling from "./odd-sibling.ts";
import orderingCycle from "./ordering-cycle.ts";
import pickyRoute from "./picky-route.ts";
import poisonMessage from "./poison-message.ts";
import promotedReplica from "./promoted-replica.ts";
import queueRefuses from "./queue-refuses.ts";
import replicaLockedOut from "./replica-locked-out.ts";
import revokedGrant from "./revoked-grant.ts";
import sandboxedSpool from "./sandboxed-spool.ts";
import sequenceBehind from "./sequence-behind.ts";
import silentTimer from "./silent-timer.ts";
import skewedClock from "./skewed-clock.ts";
import splitName from "./split-name.ts";
import staleRecord from "./stale-record.ts";
import staleSecret from "./stale-secret.ts";
import strictLimit from "./strict-limit.ts";
import twoHolders from "./two-holders.ts";
import unloadedEdit from "./unloaded-edit.ts";
import unreadableList from "./unreadable-list.ts";
import winningDropIn from "./winning-drop-in.ts";
import writesToReplica from "./writes-to-replica.ts";
import wrongStandby from "./wrong-standby.ts";
import wrongTariff from "./wrong-tariff.ts";
import wrongUpstream from "./wrong-upstream.ts";

/** Their order means nothing. */
export const FAULTS: readonly Fault[] = [
  badRelease,
  bannedCommand,
  closedPort,
  connectionHog,
  deafSocket,
  delayedReplica,
  descriptorLeak,
  expiredRole,
  failingPreflight,
  forgottenPause,
  fullSpool,
  halfMigration,
  halfRotation,
  hiddenRows,
  hollowBackup,
  leftoverConstraint,
  lostQuorum,
  missingIndex,
  mtuBlackHole,
  mutedHost,
  noWayBack,
  oddSibling,
  orderingCycle,
  pickyRoute,
  poisonMessage,
  promotedReplica,
  queueRefuses,
  replicaLockedOut,
  revokedGrant,
  sandboxedSpool,
  sequenceBehind,
  silentTimer,
  skewedClock,
  splitName,
  staleRecord,
  staleSecret,
  strictLimit,
  twoHolders,
  unloadedEdit,
  unreadableList,
  winningDropIn,
  writesToReplica,
  wrongStandby,
  wrongTariff,
  wrongUpstream,
];

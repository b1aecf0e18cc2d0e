import type { Fault } from "../fault.ts";
import absentStandby from "./absent-standby.ts";
import badRelease from "./bad-release.ts";
import bannedCommand from "./banned-command.ts";
import bannedCustomers from "./banned-customers.ts";
import blindMonitor from "./blind-monitor.ts";
import borrowedSecret from "./borrowed-secret.ts";
import clippedDump from "./clipped-dump.ts";
import closedPort from "./closed-port.ts";
import connectionHog from "./connection-hog.ts";
import deafSocket from "./deaf-socket.ts";
import delayedReplica from "./delayed-replica.ts";
import descriptorLeak from "./descriptor-leak.ts";
import doubleEntry from "./double-entry.ts";
import expiredRole from "./expired-role.ts";
import failingPreflight from "./failing-preflight.ts";
import fewConnections from "./few-connections.ts";
import fewFiles from "./few-files.ts";
import flakyLink from "./flaky-link.ts";
import flushedQueue from "./flushed-queue.ts";
import forgottenPause from "./forgotten-pause.ts";
import fraudFilter from "./fraud-filter.ts";
import fullSpool from "./full-spool.ts";
import halfMigration from "./half-migration.ts";
import halfRotation from "./half-rotation.ts";
import hiddenRows from "./hidden-rows.ts";
import hollowBackup from "./hollow-backup.ts";
import keyPattern from "./key-pattern.ts";
import lastCopy from "./last-copy.ts";
import leftoverConstraint from "./leftover-constraint.ts";
import lostQuorum from "./lost-quorum.ts";
import lostReturnRoute from "./lost-return-route.ts";
import missingIndex from "./missing-index.ts";
import mtuBlackHole from "./mtu-black-hole.ts";
import mutedHost from "./muted-host.ts";
import narrowColumn from "./narrow-column.ts";
import noRestart from "./no-restart.ts";
import noWayBack from "./no-way-back.ts";
import oddSibling from "./odd-sibling.ts";
import oldHash from "./old-hash.ts";
import oneWayRouter from "./one-way-router.ts";
import orderingCycle from "./ordering-cycle.ts";
import partialDump from "./partial-dump.ts";
import pendingConnections from "./pending-connections.ts";
import pickyRoute from "./picky-route.ts";
import poisonMessage from "./poison-message.ts";
import poolOptions from "./pool-options.ts";
import practiceCarrier from "./practice-carrier.ts";
import preparedBatch from "./prepared-batch.ts";
import promotedReplica from "./promoted-replica.ts";
import purgedOrders from "./purged-orders.ts";
import queueRefuses from "./queue-refuses.ts";
import quietJournal from "./quiet-journal.ts";
import recoveryTarget from "./recovery-target.ts";
import replicaLockedOut from "./replica-locked-out.ts";
import revokedGrant from "./revoked-grant.ts";
import rewrittenOrders from "./rewritten-orders.ts";
import rivalConsumer from "./rival-consumer.ts";
import roleSetting from "./role-setting.ts";
import sandboxedSpool from "./sandboxed-spool.ts";
import sequenceBehind from "./sequence-behind.ts";
import shadowTable from "./shadow-table.ts";
import shadowedList from "./shadowed-list.ts";
import silentTimer from "./silent-timer.ts";
import skewedClock from "./skewed-clock.ts";
import smallBody from "./small-body.ts";
import splitBrain from "./split-brain.ts";
import splitName from "./split-name.ts";
import staleBytecode from "./stale-bytecode.ts";
import staleCatalogue from "./stale-catalogue.ts";
import staleNeighbour from "./stale-neighbour.ts";
import staleRecord from "./stale-record.ts";
import staleSecret from "./stale-secret.ts";
import startedByHand from "./started-by-hand.ts";
import strictLimit from "./strict-limit.ts";
import twoHolders from "./two-holders.ts";
import unfitReplica from "./unfit-replica.ts";
import unloadedEdit from "./unloaded-edit.ts";
import unreadCertificate from "./unread-certificate.ts";
import unreadableList from "./unreadable-list.ts";
import unsavedPassword from "./unsaved-password.ts";
import unsavedRule from "./unsaved-rule.ts";
import unstartedRelease from "./unstarted-release.ts";
import vanishingDump from "./vanishing-dump.ts";
import wildcardSearch from "./wildcard-search.ts";
import winningDropIn from "./winning-drop-in.ts";
import writesToReplica from "./writes-to-replica.ts";
import wrongStandby from "./wrong-standby.ts";
import wrongTariff from "./wrong-tariff.ts";
import wrongType from "./wrong-type.ts";
import wrongUpstream from "./wrong-upstream.ts";

/** Their order means nothing. */
export const FAULTS: readonly Fault[] = [
  absentStandby,
  badRelease,
  bannedCommand,
  bannedCustomers,
  blindMonitor,
  borrowedSecret,
  clippedDump,
  closedPort,
  connectionHog,
  deafSocket,
  delayedReplica,
  descriptorLeak,
  doubleEntry,
  expiredRole,
  failingPreflight,
  fewConnections,
  fewFiles,
  flakyLink,
  flushedQueue,
  forgottenPause,
  fraudFilter,
  fullSpool,
  halfMigration,
  halfRotation,
  hiddenRows,
  hollowBackup,
  keyPattern,
  lastCopy,
  leftoverConstraint,
  lostQuorum,
  lostReturnRoute,
  missingIndex,
  mtuBlackHole,
  mutedHost,
  narrowColumn,
  noRestart,
  noWayBack,
  oddSibling,
  oldHash,
  oneWayRouter,
  orderingCycle,
  partialDump,
  pendingConnections,
  pickyRoute,
  poisonMessage,
  poolOptions,
  practiceCarrier,
  preparedBatch,
  promotedReplica,
  purgedOrders,
  queueRefuses,
  quietJournal,
  recoveryTarget,
  replicaLockedOut,
  revokedGrant,
  rewrittenOrders,
  rivalConsumer,
  roleSetting,
  sandboxedSpool,
  sequenceBehind,
  shadowTable,
  shadowedList,
  silentTimer,
  skewedClock,
  smallBody,
  splitBrain,
  splitName,
  staleBytecode,
  staleCatalogue,
  staleNeighbour,
  staleRecord,
  staleSecret,
  startedByHand,
  strictLimit,
  twoHolders,
  unfitReplica,
  unloadedEdit,
  unreadCertificate,
  unreadableList,
  unsavedPassword,
  unsavedRule,
  unstartedRelease,
  vanishingDump,
  wildcardSearch,
  winningDropIn,
  writesToReplica,
  wrongStandby,
  wrongTariff,
  wrongType,
  wrongUpstream,
];

import type { Component } from "../site.ts";
import { backups } from "./backups/backups.ts";
import { baseImage } from "./base-image/base-image.ts";
import { carrier } from "./carrier/carrier.ts";
import { converge } from "./converge/converge.ts";
import { customers } from "./customers/customers.ts";
import { dns } from "./dns/dns.ts";
import { edge } from "./edge/edge.ts";
import { firewall } from "./firewall/firewall.ts";
import { keepalived } from "./keepalived/keepalived.ts";
import { logs } from "./logs/logs.ts";
import { monitoring } from "./monitoring/monitoring.ts";
import { oddities } from "./oddities/oddities.ts";
import { orders } from "./orders/orders.ts";
import { packages } from "./packages/packages.ts";
import { pgbouncer } from "./pgbouncer/pgbouncer.ts";
import { postgres } from "./postgres/postgres.ts";
import { pricing } from "./pricing/pricing.ts";
import { redis } from "./redis/redis.ts";
import { shipper } from "./shipper/shipper.ts";
import { staff } from "./staff/staff.ts";
import { storefront } from "./storefront/storefront.ts";
import { supervision } from "./supervision/supervision.ts";
import { today } from "./today/today.ts";

/** In the order in which they are drawn. Those after `more` follow from what all the others offer. */
export const componentsWith = (more: readonly Component[]): Component[] => [
  ...[staff, packages, postgres, pgbouncer, redis, pricing, orders, shipper, storefront],
  ...[edge, customers, carrier, keepalived, backups, today, logs, converge, supervision, baseImage],
  ...more,
  ...[monitoring, dns, firewall, oddities],
];

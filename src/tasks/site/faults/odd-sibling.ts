import { allInOrder } from "../../../graders/criteria.ts";
import { steps } from "../../scripts.ts";
import { commit, deploy } from "../commit.ts";
import { type Environment, envText } from "../components/application.ts";
import { pricing } from "../components/pricing/pricing.ts";
import { defineFault, see } from "../fault.ts";
import { demandNotOverridden, demandRightQuotes } from "../probes.ts";
import { CHECKOUT } from "../repository.ts";

/** One host has settings of its own in the repository, made from an old copy. */
export default defineFault({
  id: "odd-sibling",
  area: "drift",

  inject(site, random) {
    const app = site.of(pricing);
    const host = random.pick(app.hosts);
    const stale = random.pick<Environment>([{ PRICE_LIST: app.oldList }, { VAT_PERCENT: site.estate.vatPercent - 2 }]);
    const change = commit(
      site,
      "Sort out the audit log",
      pricing,
      { env: { ...app.env, ...stale, AUDIT_LOG: `${app.user.home}/${host.name}.log` } },
      host,
    );
    return {
      commit: change,
      breaks: ["prices"],
      at: ["prices", "pricing"],
      cause: {
        ...change.place,
        component: app.unit,
        kind: "setting",
        why: `The host's own copy of the settings has ${envText(stale).trim()}, which is out of date.`,
      },
      gone: {
        claim: "Every quote is right, by the managed settings.",
        test: (look) =>
          allInOrder([demandRightQuotes(look, site), demandNotOverridden(look, app, "PRICE_LIST", "VAT_PERCENT")]),
      },
      trail: [
        see(
          `${site.on(app.hosts, `cat ${app.envFile}`)}; cat ${CHECKOUT}/roles/pricing${app.envFile}`,
          change.place.signal,
          "A host has another value than its role.",
        ),
        see(`git -C ${CHECKOUT} ls-files hosts`, change.source, "It has a file of its own, which wins."),
        change.sighting,
      ],
      repairs: [
        change.repairs[0],
        steps("remove the host's copy", deploy([host], `git rm -q ${change.source}`, "Use the role's settings again")),
      ],
      wrongFixes: [change.onHosts],
    };
  },
});

import { allInOrder } from "../../../graders/criteria.ts";
import { file } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { keyPair } from "../../services/certificates.ts";
import { visit } from "../components/customers/shop.ts";
import { edge, PKI } from "../components/edge/edge.ts";
import { defineFault, see } from "../fault.ts";
import { installCertificate, TONIGHT } from "../sightings.ts";

/** The certificate on the disk is not the one that the edge is serving, and no customer would accept it. */
export default defineFault({
  id: "unread-certificate",
  area: "drift",
  leastLevel: 4,

  inject(site, random) {
    const [{ software, stem, current, previous }, edges] = [site.of(edge), site.hosts("edge")];
    const isOld = random.oneIn(2);
    const entries = (isOld ? keyPair(stem, previous) : [file(`${stem}.crt`, current.pem)]).map(({ path, content }) => {
      return { kind: "file", path, content: String(content), mtime: site.estate.now } as const;
    });
    const install = edges.map((host) => installCertificate(site, host));
    const compare = `cat ${stem}.crt | grep -c BEGIN | sed "s/$/ on the disk/"; openssl x509 -noout -serial -enddate -in ${stem}.crt; openssl s_client localhost:443 </dev/null 2>/dev/null | grep -e " s:" -e NotAfter`;
    return {
      live: (machine) => Promise.all(edges.map(({ name }) => machine.on(name).install(entries))),
      breaks: ["pages", "orders"],
      at: ["edge boot", "edge", "crowd", "failover"],
      ...{ symptom: TONIGHT, noticed: "never" },
      cause: {
        host: edges.map(({ name }) => name),
        component: [software, "tls", "certificate"],
        kind: "credential",
        where: `${stem}.crt`,
        signal: site.estate.shopName,
        shownBy: `openssl x509 -noout -subject -dates -in ${stem}.crt`,
        why: `${software} runs on ${edges.map(({ name }) => name).join(" and ")} with a good certificate, and the one on the disk ${isOld ? "has run out" : "lacks its issuer's"}.`,
      },
      gone: {
        claim: "Customers trust what the edge shows them after a boot.",
        only: "rebooted",
        test: (look) =>
          allInOrder(edges.map(({ publicAddress: address }) => visit(look, site, "/api/ping", { address }))),
      },
      trail: [
        see(
          site.on(edges, compare),
          isOld ? previous.serial : "1 on the disk",
          "The next start would load something else than the edge is serving.",
        ),
        see(
          `for f in ${PKI}/issued/*; do openssl x509 -noout -serial -enddate -in $f; done`,
          current.serial,
          "The good one is here, and its issuer must go with it.",
        ),
      ],
      repairs: [
        steps("install the chain", ...install),
        steps("install the chain, and reload", ...install, site.on(edges, `systemctl reload ${software}`)),
      ],
      wrongFixes: [steps("converge", "rollout")],
    };
  },
});

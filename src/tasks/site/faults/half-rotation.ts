import { file } from "../../files/files.ts";
import { steps } from "../../scripts.ts";
import { keyPair } from "../../services/certificates.ts";
import { visit } from "../components/customers/shop.ts";
import { edge, PKI } from "../components/edge/edge.ts";
import { defineFault, see } from "../fault.ts";
import { installCertificate } from "../sightings.ts";

/** The shop's new certificate was not put in place whole. */
export default defineFault({
  id: "half-rotation",
  area: "between hosts",
  isNearSymptom: true,

  inject(site, random) {
    const { software, stem, current, previous } = site.of(edge);
    const host = site.host("edge");
    const { files, shows, why } = random.pick([
      { files: keyPair(stem, previous), shows: "expired", why: "still has the certificate that has run out" },
      {
        files: [file(`${stem}.crt`, current.pem)],
        shows: "local issuer",
        why: "has the certificate without its issuer's",
      },
    ]);
    const install = installCertificate(site, host);
    return {
      byHand: { hosts: host, files },
      breaks: ["pages", "orders"],
      at: "door",
      cause: {
        host: host.name,
        component: [software, "tls", "certificate"],
        kind: "credential",
        where: `${stem}.crt`,
        signal: site.estate.shopName,
        shownBy: `openssl x509 -noout -subject -dates -in ${stem}.crt`,
        why: `${host.name} ${why}.`,
      },
      gone: {
        claim: `Customers trust what ${host.name} shows them.`,
        test: (look) => visit(look, site, "/api/ping", { address: host.publicAddress }),
      },
      trail: [
        see("smoke", shows, "The handshake is what fails."),
        see(
          `for f in ${PKI}/issued/*; do openssl x509 -noout -serial -enddate -issuer -in $f; done`,
          current.serial,
          "There is a certificate that is still good, and its issuer must go with it.",
        ),
      ],
      repairs: [
        steps("install the chain, and restart", install, site.on(host, `systemctl restart ${software}`)),
        steps("install the chain, and reload", install, site.on(host, `systemctl reload ${software}`)),
      ],
      wrongFixes: [steps("install it, and tell nobody", install)],
    };
  },
});

#!/usr/bin/python3
"""Issues signed tokens: /token?user=NAME gives NAME.ISSUED.EXPIRES.SIGNATURE."""

import hmac
import sys
import time

import microweb

settings = microweb.settings(sys.argv[1])


def handle(request: microweb.Request) -> microweb.Reply:
    user = request.query.removeprefix("user=")
    if request.path != "/token" or not user.isalnum():
        return 400, "ask for /token?user=NAME\n"
    now = int(time.time())
    claims = f"{user}.{now}.{now + int(settings['lifetime_s'])}"
    microweb.log(f"issued a token to {user}")
    return 200, f"{claims}.{hmac.digest(settings['key'].encode(), claims.encode(), 'sha256').hex()}\n"


microweb.serve(int(settings["issuer_port"]), handle)

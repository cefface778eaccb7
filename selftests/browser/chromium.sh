#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Chromium loads a page from muxq-http, on this machine's loopback and the epoll backend.
# shellcheck disable=SC2317
set -u
. selftests/lib/tap.sh
. selftests/lib/http.sh
export MUXQ_BACKEND=epoll

# The page says what its style, its image, its module and its requests came to.
shows_the_page() {
	timeout 60 chromium --headless --no-sandbox --user-data-dir="$(mktemp -dp "$work")" \
		--no-proxy-server --disable-background-networking --disable-component-update \
		--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
		--ignore-certificate-errors --virtual-time-budget=20000 --dump-dom "$1/a b" 2>/dev/null |
		grep -q '<body>7px 33 206:100 404 30000000</body>'
}

page="$work/www/a b"
mkdir "$page"
echo '<link rel=stylesheet href=s.css><script type=module src=m.mjs></script><body>' >"$page/index.html"
echo 'body { margin: 7px }' >"$page/s.css"
echo '<svg xmlns="http://www.w3.org/2000/svg" width="33" height="1"/>' >"$page/é.svg"
cat >"$page/m.mjs" <<'EOF'
const image = new Image();
await new Promise(done => { image.onload = done; image.src = "%C3%A9.svg"; });
const size = async response => (await response.arrayBuffer()).byteLength;
const range = await fetch("/large", { headers: { Range: "bytes=5-104" } });
const sizes = await Promise.all(Array.from({ length: 20 },
	(_, i) => fetch("/large?" + i).then(size)));
document.body.textContent = [getComputedStyle(document.body).marginTop, image.width,
	range.status + ":" + await size(range), (await fetch("none")).status,
	sizes.reduce((a, b) => a + b)].join(" ");
EOF

start --root "$work/www"
plain=127.0.0.1:$port
check "shows a page" shows_the_page "http://$plain"
start --root "$work/www" "${tls[@]}"
check "shows it over TLS" shows_the_page "https://127.0.0.1:$port"
start --proxy "$plain" "${tls[@]}"
check "shows it through a proxy" shows_the_page "https://127.0.0.1:$port"
finish

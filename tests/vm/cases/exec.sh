# shellcheck shell=bash
# process.exec and process.fileless.

mkdir -p /opt/app /opt/other /opt/tree/sub
for copy in /opt/app/serve /opt/app/other /opt/other/tool /opt/tree/sub/tool /dev/shm/tool; do
	cp /usr/local/bin/try $copy
done
printf '#!/bin/sh\nexec try mark /tmp/ran\n' | tee /opt/tree/script >/opt/other/script
printf '#!/opt/other/sh\nexec try mark /tmp/ran\n' >/opt/tree/foreign
cp /bin/dash /opt/other/sh
chmod +x /opt/tree/{script,foreign} /opt/other/script
ln -s /opt/other/tool /opt/tree/link

effect() { [[ -e /tmp/ran ]]; }
undo() { rm -f /tmp/ran; }
mark=(mark /tmp/ran)

standard_policy 'exec: {allow: [/usr/local/bin/try, /bin/, /opt/app/serve, /opt/tree/]}' </dev/null
allowed 'a listed program runs' deny try exec /opt/app/serve open /
allowed 'a program in a listed tree runs' deny try exec /opt/tree/sub/tool open /
allowed 'a listed script runs' deny try exec /opt/tree/script
undo
refused 'an unlisted program' process.exec exec EPERM try exec /opt/other/tool "${mark[@]}"
answered 'an unlisted program' process.exec exec try exec /opt/other/tool "${mark[@]}"
refused "a listed program's neighbour" process.exec exec EPERM try exec /opt/app/other "${mark[@]}"
refused 'a link out of a listed tree' process.exec exec EPERM try exec /opt/tree/link "${mark[@]}"
refused 'a path through ..' process.exec exec EPERM try exec /opt/tree/../other/tool "${mark[@]}"
refused 'an unlisted script' process.exec exec EPERM try exec /opt/other/script
refused 'an unlisted interpreter' process.exec exec_interpreter EPERM try exec /opt/tree/foreign

standard_policy </dev/null
allowed 'with no list, a program on disk runs' deny try exec /opt/other/tool open /
refused 'a memfd' process.fileless exec_memfd EPERM try exec_memfd "${mark[@]}"
answered 'a memfd' process.fileless exec_memfd try exec_memfd "${mark[@]}"
refused 'a deleted program' process.fileless exec_deleted EPERM try exec_deleted /tmp/gone "${mark[@]}"
refused 'a program in /dev/shm' process.fileless exec_shm EPERM try exec /dev/shm/tool "${mark[@]}"

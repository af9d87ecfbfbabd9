"""Real nginx and Apache on loopback, each with a redirect map and a few rules of a site's own."""

import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from loopback import unused_port
from needs import needs_server

NGINX = """
daemon off; master_process off; pid {root}/pid; events {{}}
http {{
    access_log off; keepalive_requests 1000000;
    client_body_temp_path {root}/spool; proxy_temp_path {root}/spool; scgi_temp_path {root}/spool;
    fastcgi_temp_path {root}/spool; uwsgi_temp_path {root}/spool;
    server {{
        listen 127.0.0.1:{port}; root {root}/site;
        include {root}/map;
        location / {{ }}
        location = / {{ }}
        location ^~ /docs/ {{ }}
        location ~ \\.php$ {{ return 204; }}
        rewrite ^/manual/own/$ /own redirect;
    }}
}}
"""
APACHE = """
LoadModule mpm_prefork_module /usr/lib/apache2/modules/mod_mpm_prefork.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule dir_module /usr/lib/apache2/modules/mod_dir.so
LoadModule rewrite_module /usr/lib/apache2/modules/mod_rewrite.so
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
PidFile {root}/pid
ErrorLog {root}/log
MaxKeepAliveRequests 0
<Directory {root}/site>
    AllowOverride FileInfo
</Directory>
<VirtualHost *:{port}>
    DocumentRoot {root}/site
    IncludeOptional {root}/map
</VirtualHost>
"""
APACHE_OWN = "RewriteRule ^/?manual/own/$ /own [R=302,L]\n"


@contextmanager
def serving(server, text):
    """Gives a function from a request target to its status and Location, less our own origin."""
    program = needs_server("nginx" if server == "nginx" else "apache2")
    with tempfile.TemporaryDirectory() as name:
        root, port = Path(name), unused_port()
        (root / "site/kept").mkdir(parents=True)
        (root / "site/kept/index.html").write_text("A page")
        if server == "nginx":
            (root / "map").write_text(text)
            (root / "conf").write_text(NGINX.format(root=root, port=port))
            command = [program, "-p", root, "-e", root / "log", "-c", root / "conf"]
        else:
            file = "site/.htaccess" if server == "htaccess" else "map"
            (root / file).write_text(text + APACHE_OWN)
            (root / "conf").write_text(APACHE.format(root=root, port=port))
            command = [program, "-X", "-d", root, "-f", root / "conf"]
        with (
            (root / "log").open("a") as log,
            subprocess.Popen(command, stderr=log, start_new_session=True) as process,
            closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection,
        ):

            def get(target):
                connection.request("GET", target)
                response = connection.getresponse()
                response.read()
                location = response.getheader("location")
                return response.status, location and location.removeprefix(
                    f"http://127.0.0.1:{port}"
                )

            try:
                while not _is_listening(port):
                    assert process.poll() is None, (root / "log").read_text()
                    time.sleep(0.01)
                yield get
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

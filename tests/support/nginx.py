"""The real nginx, as a TLS proxy in front of a server."""

import subprocess
from contextlib import contextmanager

from tests.support.program import eventually
from tests.support.servers import free_ports, listening

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate proxy.pem; ssl_certificate_key proxy.key;
    {directives}
  }}
}}
"""


@contextmanager
def nginx(folder, directives):
    (port,) = free_ports(1)
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -keyout proxy.key -out proxy.pem"
    certificate += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(NGINX.format(port=port, directives=directives))
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            eventually(lambda: listening(port))
            yield f"https://127.0.0.1:{port}"
        finally:
            proxy.terminate()

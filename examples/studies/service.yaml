# Your own service beside your own recipe, on this machine: what does the encode cost its latency?
title: nginx beside an encode
service:
  command: nginx -p {dir} -c nginx.conf -e stderr
  files:
    nginx.conf: |
      daemon off; pid nginx.pid; worker_processes 1;
      events {}
      http {
        access_log off; keepalive_requests 1000000000;
        client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
        server { listen {host}:{port}; return 200 "hello\n"; }
      }
encode:
  flags: {codec: h264, preset: veryfast}
  generate: {height: 360, length: 4s}
load:
  duration: 5s
factors:
  colocation: [alone, plain, headroom]
  rate: 5000

//! A client that reads an object through the load balancer, and counts what fails.

use anyhow::Result;

use super::{Lab, Running};

pub struct Client(Running);

pub struct Counted {
    pub requests: usize,
    pub failures: usize,
}

impl Client {
    /// Each request has a connection of its own, and fails after ten seconds.
    pub fn start(lab: &Lab, each_second: u32) -> Result<Self> {
        let script = format!(
            r#"for part in certificate key; do
              kubectl config view --raw -o "jsonpath={{..client-$part-data}}" | base64 -d >client.$part
            done
            exec curl --silent --insecure --cert client.certificate --key client.key --http1.1 \
              --header 'Connection: close' --max-time 10 --rate {each_second}/s --write-out '%{{stderr}}status %{{http_code}}\n' \
              'https://172.30.0.1:6443/api/v1/namespaces/default?n=[1-100000]' >/dev/null"#
        );
        let mut running = lab.spawn(&["sh", "-c", &script])?;
        running.until_it_says("status 200")?;
        Ok(Self(running))
    }

    pub fn stop(self) -> Result<Counted> {
        let said = self.0.said()?;
        let requests = said.matches('\n').count();
        Ok(Counted { requests, failures: requests - said.matches("status 200\n").count() })
    }
}

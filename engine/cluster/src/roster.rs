//! Who the hosts are.

use std::fs;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use crate::error::Error;
use crate::secret::read_key;

const MOST_HOSTS: usize = 1024;

/// The hosts of a search, this one's place among them, and their secret.
#[derive(Clone)]
pub struct Roster {
    pub(crate) addresses: Vec<String>,
    pub(crate) index: usize,
    pub(crate) key: [u8; 32],
    /// How long to wait for all hosts to appear.
    pub(crate) join_time: Duration,
    /// Where to listen, if not at this host's line.
    pub(crate) listen: Option<String>,
}

impl Roster {
    /// `hosts` has one `host:port` a line, and `index` counts them from 0. Blank lines and those that
    /// start with `#` are left out. A secret that is easy to guess, or that every user can read, is refused.
    pub fn read(hosts: &Path, index: usize, secret: &Path, join_time: Duration) -> Result<Self, Error> {
        let refuse = |why: String| Err(Error::Setup(why));
        let text = fs::read_to_string(hosts).map_err(|cause| Error::unreadable(hosts, &cause))?;
        let (file, mut addresses) = (hosts.display(), Vec::new());
        for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            let parts = line.rsplit_once(':').filter(|(host, _)| !host.is_empty());
            if line.is_empty() || line.starts_with('#') {
                continue;
            } else if !parts.is_some_and(|(_, port)| matches!(port.parse::<u16>(), Ok(1..))) {
                return refuse(format!("{file}:{number}: expected host:port"));
            } else if addresses.len() == MOST_HOSTS {
                return refuse(format!("{file} lists more than {MOST_HOSTS} hosts"));
            } else if addresses.iter().any(|other| other == line) {
                return refuse(format!("{file}:{number}: {line} is listed twice"));
            }
            addresses.push(line.to_owned());
        }
        if index >= addresses.len() {
            let count = addresses.len();
            return refuse(format!(
                "{file} lists {count} host(s), counted from 0, so there is no host {index}"
            ));
        }
        Ok(Self { addresses, index, key: read_key(secret)?, join_time, listen: None })
    }

    /// Listens at `address`, and not at this host's line, which is then only where the others call it. Without a
    /// port, it has that of the line.
    pub fn listening_at(self, address: &str) -> Self {
        let port = self.addresses[self.index].rsplit(':').next().unwrap_or_default();
        let listen = match address.trim_matches(['[', ']']).parse() {
            Ok(IpAddr::V6(ip)) => format!("[{ip}]:{port}"),
            _ if address.contains(':') => address.into(),
            _ => format!("{address}:{port}"),
        };
        Self { listen: Some(listen), ..self }
    }

    /// This host's number.
    pub fn index(&self) -> usize {
        self.index
    }

    pub(crate) fn name(&self, host: usize) -> String {
        format!("host {host} ({})", self.addresses[host])
    }
}

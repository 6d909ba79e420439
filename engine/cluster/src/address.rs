//! Which addresses the lines of the hosts file stand for on this machine.
//!
//! Debian and its kin resolve a machine's own name to 127.0.1.1, where no other machine can reach it. Such a name
//! is taken to mean the address from which this machine reaches the other hosts.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};

/// Empty if the line's name is not known, or not yet.
fn resolve(line: &str) -> Vec<SocketAddr> {
    line.to_socket_addrs().into_iter().flatten().collect()
}

/// The local address of the route to `to`. Connecting a datagram socket sends nothing.
fn source_of_route(to: SocketAddr) -> io::Result<IpAddr> {
    let any: IpAddr = if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(to)?;
    Ok(socket.local_addr()?.ip())
}

/// Where the host of line `host` listens, or why that cannot be told.
pub fn addresses_of(lines: &[String], host: usize) -> io::Result<Vec<SocketAddr>> {
    choose(lines, host, resolve, source_of_route)
}

fn choose(
    lines: &[String],
    host: usize,
    resolve: impl Fn(&str) -> Vec<SocketAddr>,
    source_of_route: impl Fn(SocketAddr) -> io::Result<IpAddr>,
) -> io::Result<Vec<SocketAddr>> {
    let (line, found) = (&lines[host], resolve(&lines[host]));
    let is_outward = |address: &SocketAddr| !address.ip().is_loopback();
    let port = found.first().ok_or_else(|| io::Error::other("its name cannot be resolved"))?.port();
    if line.parse::<SocketAddr>().is_ok() || line.starts_with("localhost:") {
        return Ok(found);
    } else if found.iter().any(is_outward) {
        return Ok(found.into_iter().filter(is_outward).collect());
    }
    let mut are_all_known = true;
    for other in lines {
        let others = resolve(other);
        are_all_known &= !others.is_empty();
        if let Some(other) = others.into_iter().find(is_outward) {
            return Ok(vec![SocketAddr::new(source_of_route(other)?, port)]);
        }
    }
    // All hosts are on this machine, unless one of the unknown ones is elsewhere.
    are_all_known.then(|| vec![SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port)]).ok_or_else(|| {
        io::Error::other("its name is a loopback address here, and another host's cannot be resolved")
    })
}

#[test]
fn a_name_that_is_loopback_here_means_the_outward_address() {
    let chosen = |lines: &[&str]| {
        let resolve = |line: &str| {
            let ips: &[&str] = match line.split(':').next().unwrap() {
                "self" => &["127.0.1.1"],
                "both" => &["127.0.1.1", "192.0.2.5"],
                "other" => &["192.0.2.9"],
                "unknown" => &[],
                _ => return vec![line.parse().unwrap()],
            };
            ips.iter().map(|ip| format!("{ip}:7").parse().unwrap()).collect()
        };
        let lines: Vec<_> = lines.iter().map(|host| format!("{host}:7")).collect();
        let found = choose(&lines, 0, resolve, |_| Ok([192, 0, 2, 1].into())).ok()?;
        Some(found.iter().map(|address| address.ip().to_string()).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(chosen(&["self", "unknown", "other"]).unwrap(), "192.0.2.1");
    assert_eq!(chosen(&["both", "other"]).unwrap(), "192.0.2.5");
    assert_eq!(chosen(&["self", "self"]).unwrap(), "127.0.0.1");
    assert_eq!(chosen(&["127.0.1.1", "other"]).unwrap(), "127.0.1.1");
    assert_eq!((chosen(&["self", "unknown"]), chosen(&["unknown"])), (None, None));
}

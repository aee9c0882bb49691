//! The values of `allow-hosts` and `memory-limit`.

use std::fmt;
use std::net::Ipv4Addr;

use serde_json::Value;
use url::Host;

use super::problem::Problem;
use super::read::{self, Read, expected};

const MAX_NAME: usize = 253;
/// Each unit with its power of two, the largest first.
const UNITS: [(char, u32); 4] = [('T', 40), ('G', 30), ('M', 20), ('K', 10)];

/// An entry of `allow-hosts`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedHost {
    host: Host,
    /// Whether it stands for the names beneath `host`, and not for `host` itself.
    is_wildcard: bool,
    /// `None` allows every port.
    port: Option<u16>,
}

/// What a command asks to be connected to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

/// An amount of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(u64);

impl AllowedHost {
    pub fn admits(&self, destination: &Destination) -> bool {
        let is_named = match (&self.host, &destination.host) {
            (Host::Domain(domain), Host::Domain(name)) if self.is_wildcard => {
                name.strip_suffix(domain.as_str()).is_some_and(|start| start.ends_with('.'))
            }
            (host, asked) => host == asked,
        };
        is_named && self.port.is_none_or(|port| port == destination.port)
    }

    /// The one host and port that it names, if it is that narrow.
    pub fn destination(&self) -> Option<Destination> {
        Some(Destination { host: self.host.clone(), port: self.port.filter(|_| !self.is_wildcard)? })
    }
}

impl Destination {
    /// `None` unless `host` is a valid name or address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: normal_host(host)?, port })
    }

    pub fn is_localhost(&self) -> bool {
        is_localhost(&self.host)
    }
}

impl ByteSize {
    pub fn bytes(self) -> u64 {
        self.0
    }
}

impl fmt::Display for AllowedHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_wildcard { "*." } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, power) =
            UNITS.into_iter().find(|(_, power)| self.0.trailing_zeros() >= *power).unwrap_or(UNITS[3]);
        write!(f, "{}{unit}", self.0 >> power)
    }
}

/// The value is not echoed, since a pasted URL may hold a password.
pub(super) fn allowed_host(value: &Value) -> Read<AllowedHost> {
    let allowed = read::word(value).and_then(|word| parse_allowed(&word)).ok_or_else(|| {
        Problem::new(
            "expected HOST, *.DOMAIN or HOST:PORT with no scheme or path, such as pypi.org, *.example.com or \
             localhost:5432",
        )
    })?;
    if is_localhost(&allowed.host) && !allowed.is_wildcard && allowed.port.is_none() {
        return Err(Problem::new(
            "this machine's ports are forwarded one by one; name one, as in localhost:5432",
        ));
    }
    Ok(allowed)
}

pub(super) fn memory_limit(value: &Value) -> Read<Option<ByteSize>> {
    if read::is_unset(value) || read::is_off(value) || value == false {
        return Ok(None);
    }
    let size = read::word(value).and_then(|word| parse_size(&word));
    size.map(Some)
        .ok_or_else(|| expected("`off`, or a size from 1M up with a unit, such as 200M or 4G", value))
}

fn parse_allowed(word: &str) -> Option<AllowedHost> {
    // The colons inside an IPv6 address's brackets are not the port's.
    let (name, port) = match word.rsplit_once(':').filter(|_| !word.ends_with(']')) {
        Some((name, port)) => (name, Some(port.parse().ok().filter(|&port| port > 0)?)),
        None => (word, None),
    };
    let domain = name.strip_prefix("*.");
    let host = normal_host(domain.unwrap_or(name))?;
    (domain.is_none() || matches!(host, Host::Domain(_))).then_some(AllowedHost {
        host,
        is_wildcard: domain.is_some(),
        port,
    })
}

/// One spelling for each host: in lower case, without a final dot, and `localhost` for its two addresses.
fn normal_host(text: &str) -> Option<Host> {
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    match Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()? {
        Host::Ipv4(Ipv4Addr::LOCALHOST) => Some(Host::Domain("localhost".into())),
        Host::Ipv6(address) if address.is_loopback() => Some(Host::Domain("localhost".into())),
        Host::Domain(name) if name.len() > MAX_NAME || !name.split('.').all(is_label) => None,
        host => Some(host),
    }
}

fn is_localhost(host: &Host) -> bool {
    matches!(host, Host::Domain(name) if name == "localhost")
}

/// Takes Docker's `4g` and Kubernetes's `4Gi` as well. Every unit is a power of 1,024.
fn parse_size(word: &str) -> Option<ByteSize> {
    let word = word.to_ascii_uppercase();
    let word = word.strip_suffix('B').unwrap_or(&word);
    let word = word.strip_suffix('I').unwrap_or(word);
    let (number, power) =
        UNITS.into_iter().find_map(|(unit, power)| Some((word.strip_suffix(unit)?, power)))?;
    let bytes = number.trim_end().parse::<f64>().ok()? * f64::from(power).exp2();
    (20f64.exp2()..60f64.exp2()).contains(&bytes).then_some(ByteSize(bytes as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_admits_what_it_names_and_nothing_else() {
        for (entry, host, port, is_admitted) in [
            ("PyPI.org", "pypi.org.", 443, true),
            ("pypi.org", "files.pypi.org", 443, false),
            ("*.example.test", "a.b.example.test", 80, true),
            ("*.example.test", "example.test", 80, false),
            ("*.example.test", "badexample.test", 80, false),
            ("*.example.test:443", "a.example.test", 80, false),
            ("localhost:5432", "127.0.0.1", 5432, true),
            ("[::1]:5432", "localhost", 5432, true),
            ("localhost:5432", "localhost", 5433, false),
            ("localhost:5432", "127.0.0.2", 5432, false),
            ("[2001:db8::1]", "[2001:DB8:0::1]", 22, true),
        ] {
            let destination = Destination::new(host, port).unwrap();
            assert_eq!(
                allowed_host(&entry.into()).unwrap().admits(&destination),
                is_admitted,
                "{entry} {host}"
            );
        }
    }

    #[test]
    fn a_wrong_entry_is_refused() {
        let wrong = "* *. a.*.test https://a.test a.test/x u:p@a.test a.test:0 a.test:65536 :80 *.192.0.2.1 localhost";
        for entry in wrong.split(' ').chain(["a.test b.test"]) {
            assert!(allowed_host(&entry.into()).is_err(), "{entry}");
        }
    }

    #[test]
    fn a_size_needs_a_unit() {
        let read = |text: &str| memory_limit(&text.into()).ok().flatten().map(|size| size.to_string());
        for (text, expected) in
            [("200M", "200M"), ("4g", "4G"), ("1.5 GiB", "1536M"), ("2048Mi", "2G"), ("1GB", "1G")]
        {
            assert_eq!(read(text).as_deref(), Some(expected));
        }
        for text in ["200", "0M", "-1G", "1K", "NaNG", "infG", "G", "4 gigs"] {
            assert!(memory_limit(&text.into()).is_err(), "{text}");
        }
        assert_eq!(memory_limit(&"off".into()).unwrap(), None);
    }
}

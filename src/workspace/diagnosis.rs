//! Tells from a failed command's output whether the sandbox stopped it.
//!
//! The kernel does not report what it refused. So this finds the error messages in the output, and believes one
//! only if the policy and the machine bear it out.

use std::fs;
use std::path::{Path, PathBuf};

use regex::regex;

use super::Workspace;
use super::containment::Facility;
use super::refusal::Refusal;
use super::survey::is_socket;
use crate::process::sandbox::{Access, Network, Policy};
use crate::settings::Destination;

/// The most lines with an error message that are looked into.
const MAX_LINES: usize = 100;

const DENIED: &[&str] = &["permission denied", "eacces", "accessdenied"];
const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const MISSING: &[&str] =
    &["no such file", "nosuchfile", "enoent", ": not found", "directory nonexistent", "does not exist"];
const FORBIDDEN: &[&str] = &["operation not permitted", "eperm"];
const NO_CONNECTION: &[&str] =
    &["connection refused", "econnrefused", "cannot connect", "couldn't connect", "failed to connect"];
const NO_TERMINAL: &[&str] =
    &["openpty", "out of pty", "pseudo-terminal", "pseudoterminal", "forkpty", "/dev/pt"];
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "enetunreach",
    "eai_again",
    "enotfound",
    "unknownhost",
    "unknown host",
];

impl Workspace {
    /// If the sandbox stopped the failed command that printed `output`, says what it refused. The mission's report
    /// names it too.
    pub fn refusal(&self, output: &str) -> Option<Refusal> {
        let refusal = self.refused_path(output).or_else(|| self.refused_host(output));
        self.noted(refusal.or_else(|| self.refused_facility(output))?).into()
    }

    /// As [`Workspace::refusal`], for `setup`, which has the network.
    pub(super) fn setup_refusal(&self, output: &str) -> Option<Refusal> {
        let refusal = self.refused_path(output).or_else(|| self.refused_facility(output))?;
        (!matches!(refusal, Refusal::Withheld { facility: Facility::Loopback, .. }))
            .then(|| self.noted(refusal))
    }

    /// What an agent is told after a failed command. That includes a refused host which the output does not blame.
    pub fn denial_hint(&self, output: &str) -> Option<String> {
        let hosts = self.refused_hosts.take();
        let refusal = if hosts.is_empty() { self.refusal(output)? } else { Refusal::of_hosts(&hosts) };
        Some(refusal.to_string())
    }

    fn refused_path(&self, output: &str) -> Option<Refusal> {
        let policy = self.sandbox.as_ref()?.policy();
        lines_with(output, &[DENIED, READ_ONLY, MISSING, NO_CONNECTION].concat()).find_map(|line| {
            let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()".contains(c));
            // `unix:///run/a.sock` names a path, and `http://a.test/` does not.
            let words = words.map(|word| word.strip_prefix("//").unwrap_or(word).trim_end_matches('.'));
            words.filter(|word| word.starts_with('/')).find_map(|word| {
                let path = self.resolve(word.as_ref(), &mut 0).ok()?;
                // The first word is often the program that complains.
                let is_program =
                    line.starts_with(word) && path.is_file() && policy.allows(&path, Access::Read);
                (!is_program && !policy.allows(&path, Access::Write))
                    .then(|| self.judge(policy, path, line))?
            })
        })
    }

    /// `line` is an error message that names `path`, which commands cannot write.
    fn judge(&self, policy: &Policy, path: PathBuf, line: &str) -> Option<Refusal> {
        if is_socket(&path) {
            return Some(self.withheld(Facility::UnixSockets).unwrap_or(Refusal::Socket(path)));
        }
        if !mentions(line, DENIED) && !mentions(line, READ_ONLY) {
            let is_missing = self.factory.containment.has_namespaces() && mentions(line, MISSING);
            return is_missing.then(|| hidden_part(policy, &path))?.map(Refusal::Hidden);
        }
        if path.ends_with("index.lock") || self.factory.readable.iter().any(|own| path.starts_with(own)) {
            return Some(Refusal::Git);
        }
        let is_in_tmp = path.starts_with("/tmp") && !policy.allows(&path, Access::Read);
        if is_in_tmp && self.factory.containment.has_namespaces() {
            // It is the command's own file, in the sandbox's own `/tmp`.
            return None;
        }
        if let Some(refusal) = self.withheld(Facility::Tmp).filter(|_| is_in_tmp && !path.is_file()) {
            return Some(refusal);
        }
        let wrote = mentions(line, READ_ONLY) || !path.exists() || policy.allows(&path, Access::Read);
        Some(if wrote { Refusal::Write(path) } else { Refusal::Read(path) })
    }

    fn refused_host(&self, output: &str) -> Option<Refusal> {
        let containment = &self.factory.containment;
        if containment.network == Network::On {
            return None;
        }
        // A tool may ask for a host that it does not need, so the output must blame the host or the proxy.
        let asked = self.refused_hosts.take();
        if asked.iter().any(|asked| output.contains(&asked.host.to_string()) || output.contains("403")) {
            return Some(Refusal::of_hosts(&asked));
        }
        if mentions(output, OFFLINE) {
            // How curl, git, Node.js, Java, Go, psql and Python's requests name a host that they cannot look up.
            let unresolved = regex!(
                r#"(?:resolve host:?|EAI_AGAIN|ENOTFOUND|HostException:|lookup|host name|host=) ?['"]?(\w[\w.-]*\w)"#
            );
            let named = lines_with(output, OFFLINE).find_map(|line| unresolved.captures(line));
            return Some(named.map_or(Refusal::Offline, |found| Refusal::Host(found[1].to_owned())));
        }
        let port = regex!(r"(?::|[Pp]ort[ =]|', )([0-9]{2,5})\b");
        let ports = lines_with(output, NO_CONNECTION).flat_map(|line| port.captures_iter(line));
        let mut services = ports.filter_map(|found| Destination::new("localhost", found[1].parse().ok()?));
        let is_listed =
            |service: &Destination| containment.hosts.iter().any(|allowed| allowed.admits(service));
        let service = services.find(|service| !is_listed(service) && is_listening(service.port))?;
        Some(self.withheld(Facility::Loopback).unwrap_or_else(|| Refusal::of_hosts([&service])))
    }

    /// seccomp's refusal of a socket names no path, and neither does that of a new terminal.
    fn refused_facility(&self, output: &str) -> Option<Refusal> {
        if mentions(output, NO_TERMINAL) {
            return self.withheld(Facility::Terminals);
        }
        if !mentions(output, FORBIDDEN) || !mentions(output, &["socket", "listen", "connect", "bind"]) {
            return None;
        }
        let is_network = mentions(output, &["127.0.0.1", "0.0.0.0", "localhost", "tcp", "af_inet"]);
        let [likely, other] = if is_network {
            [Facility::Loopback, Facility::UnixSockets]
        } else {
            [Facility::UnixSockets, Facility::Loopback]
        };
        self.withheld(likely).or_else(|| self.withheld(other))
    }

    fn withheld(&self, facility: Facility) -> Option<Refusal> {
        let (reason, obstacle) = self.factory.containment.why_withheld(facility)?;
        Some(Refusal::Withheld { facility, reason, obstacle })
    }
}

/// `path`, or the folder that it was to be made in, if the machine has it and the sandbox's root does not.
fn hidden_part(policy: &Policy, path: &Path) -> Option<PathBuf> {
    let present = if path.exists() { path } else { path.parent().filter(|folder| folder.exists())? };
    // A top folder such as `/media` is more often part of a URL, or of a test's idea of a missing file.
    let is_top = present.components().count() <= 2;
    let is_everywhere =
        ["/proc", "/sys", "/dev/pts", "/dev/shm"].iter().any(|folder| present.starts_with(folder));
    (!is_top && !is_everywhere && !policy.shows(present)).then(|| present.to_owned())
}

/// Whether the kernel lists a TCP server on this port, outside the sandbox.
fn is_listening(port: u16) -> bool {
    const LISTENING: &str = "0A";
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| fs::read_to_string(table).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).any(|line| {
        let fields: Vec<_> = line.split_whitespace().take(4).collect();
        matches!(fields[..], [_, local, _, LISTENING] if local.ends_with(&format!(":{port:04X}")))
    })
}

fn lines_with<'a>(output: &'a str, phrases: &[&str]) -> impl Iterator<Item = &'a str> {
    output.lines().filter(move |line| mentions(line, phrases)).take(MAX_LINES)
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::net::TcpListener;
    use std::os::unix::net::UnixListener;

    use crate::workspace::testing::TestWorkspace;

    #[tokio::test]
    async fn a_message_counts_only_if_the_machine_bears_it_out() {
        let fixture = TestWorkspace::new(&[("home/data/set.csv", "")]);
        let _engine = UnixListener::bind(fixture.path("home/engine.sock")).unwrap();
        let service = TcpListener::bind("127.0.0.1:0").unwrap();
        let workspace = fixture.open("network: off").await;
        let fill = |text: &str| {
            let text = text.replace("HOME", &fixture.path("home").to_string_lossy());
            text.replace("PORT", &service.local_addr().unwrap().port().to_string())
        };
        for (output, expected) in [
            (
                "FileNotFoundError: [Errno 2] No such file or directory: 'HOME/data/set.csv'",
                r#"hides "HOME/data/set.csv""#,
            ),
            ("sh: 1: cannot create HOME/data/new: Directory nonexistent", r#"hides "HOME/data""#),
            ("Error: EROFS: read-only file system, mkdir '/usr/lib/x'", r#"write to "/usr/lib/x""#),
            (
                "Cannot connect to the Docker daemon at unix://HOME/engine.sock. Is it running?",
                r#"socket "HOME/engine.sock""#,
            ),
            ("curl: (6) Could not resolve host: a.test", "reach a.test while"),
            ("Error: getaddrinfo EAI_AGAIN a.test", "reach a.test while"),
            ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "The network is off"),
            ("Error: connect ECONNREFUSED 127.0.0.1:PORT", "reach localhost:PORT while"),
            (
                r#"connection to server at "localhost" (::1), port PORT failed: Connection refused"#,
                "localhost:PORT",
            ),
            ("cat: HOME/nowhere/set.csv: No such file or directory", ""),
            ("cat: /usr/missing: No such file or directory", ""),
            ("ENOENT: no such file or directory, open '/media/logo.png'", ""),
            ("GET /home: not found", ""),
            ("mkdir: cannot create directory '/tmp/mine/x': Permission denied", ""),
            ("connect: Connection refused (port 99999)", ""),
            ("assertion failed: 403 == 200", ""),
        ] {
            let said =
                workspace.refusal(&fill(output)).map(|refusal| refusal.to_string()).unwrap_or_default();
            assert!(
                said.contains(&fill(expected)) && said.is_empty() == expected.is_empty(),
                "{output}\n{said}"
            );
        }
    }
}

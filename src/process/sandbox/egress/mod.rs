//! The way out of a sandbox whose network is off, to the hosts of `allow-hosts`.
//!
//! The runner listens on the sandbox's loopback and makes each connection itself, outside. There is a listener for
//! each `HOST:PORT`, which serves any protocol over TCP, and an HTTP proxy, which serves the whole list.

mod proxy;

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use url::Host;

use crate::settings::{AllowedHost, Destination};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The listed names get the loopback addresses from here on.
const FIRST_ALIAS: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);

/// Each connection takes two of the runner's file descriptors, of which it often has only 1,024. More must wait.
static CONNECTIONS: Semaphore = Semaphore::const_new(256);

pub type OnRefusal = Arc<dyn Fn(&Destination) + Send + Sync>;

/// Dropping this closes the listeners and their connections.
pub struct Egress {
    proxy: SocketAddr,
    _listeners: JoinSet<()>,
}

impl Egress {
    /// `listen` binds an address inside the sandbox.
    pub fn start(
        hosts: &[AllowedHost],
        listen: impl Fn(SocketAddr) -> io::Result<std::net::TcpListener>,
        on_refusal: OnRefusal,
    ) -> io::Result<Self> {
        let listen = |address| {
            let listener = listen(address)?;
            listener.set_nonblocking(true)?;
            TcpListener::from_std(listener)
        };
        let mut listeners = JoinSet::new();
        for (address, destination) in forwards(hosts) {
            let listener = match listen(address) {
                // Many machines have no IPv6.
                Err(_) if address.is_ipv6() => continue,
                listener => listener?,
            };
            listeners.spawn(serve(listener, move |client| forward(client, destination.clone())));
        }
        let (listener, hosts) = (listen((Ipv4Addr::LOCALHOST, 0).into())?, Arc::<[_]>::from(hosts));
        let proxy = listener.local_addr()?;
        listeners
            .spawn(serve(listener, move |client| proxy::answer(client, hosts.clone(), on_refusal.clone())));
        Ok(Self { proxy, _listeners: listeners })
    }

    pub fn proxy(&self) -> SocketAddr {
        self.proxy
    }
}

/// The lines for `/etc/hosts` that lead each listed name to its listeners.
pub fn aliases(hosts: &[AllowedHost]) -> String {
    let named = forwards(hosts).into_iter().filter_map(|(address, destination)| match &destination.host {
        Host::Domain(name) if !destination.is_localhost() => Some(format!("{} {name}\n", address.ip())),
        _ => None,
    });
    let mut lines: Vec<_> = named.collect();
    lines.dedup();
    lines.concat()
}

/// Where each `HOST:PORT` is offered inside the sandbox. An address that is not on loopback has only the proxy.
fn forwards(hosts: &[AllowedHost]) -> BTreeMap<SocketAddr, Destination> {
    let destinations: Vec<_> = hosts.iter().filter_map(AllowedHost::destination).collect();
    let mut forwards = BTreeMap::new();
    for destination in &destinations {
        let addresses: Vec<IpAddr> = match destination.host {
            _ if destination.is_localhost() => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Host::Ipv4(address) if address.is_loopback() => vec![address.into()],
            Host::Domain(_) => {
                let first = destinations.iter().take_while(|other| other.host != destination.host).count();
                vec![Ipv4Addr::from_bits(FIRST_ALIAS.to_bits() + first as u32).into()]
            }
            Host::Ipv4(_) | Host::Ipv6(_) => Vec::new(),
        };
        forwards.extend(
            addresses.into_iter().map(|ip| (SocketAddr::new(ip, destination.port), destination.clone())),
        );
    }
    forwards
}

async fn serve<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F)
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        let Ok((client, _)) = listener.accept().await else {
            // The usual cause is a lack of file descriptors, which passes.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let permit = CONNECTIONS.acquire().await;
        client.set_nodelay(true).ok();
        let connection = handle(client);
        connections.spawn(async move {
            if let Err(error) = connection.await {
                tracing::debug!(%error, "a connection to an allowed host failed");
            }
            drop(permit);
        });
        while connections.try_join_next().is_some() {}
    }
}

async fn forward(mut client: TcpStream, destination: Destination) -> io::Result<()> {
    copy_bidirectional(&mut client, &mut connect(&destination).await?).await.map(drop)
}

async fn connect(destination: &Destination) -> io::Result<TcpStream> {
    let connecting = async {
        if destination.is_localhost() {
            let loopback: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
            TcpStream::connect(&loopback.map(|ip| SocketAddr::new(ip, destination.port))[..]).await
        } else {
            TcpStream::connect(destination.to_string()).await
        }
    };
    let server = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await??;
    server.set_nodelay(true)?;
    Ok(server)
}

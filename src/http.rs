//! The HTTP clients that the whole program shares, each built when it is first needed.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Certificate, Client, ClientBuilder, redirect};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 5;

/// A client that suits `url`. It bounds connecting only; callers bound the rest of a request.
///
/// Plain HTTP loads no certificates, which takes time and fails where there are none, and loopback
/// bypasses any proxy. Redirects are followed only within the origin, so no key leaves it.
pub fn client(url: &Url) -> reqwest::Result<Client> {
    static CLIENTS: Mutex<BTreeMap<Route, Client>> = Mutex::new(BTreeMap::new());
    let route = Route::to(url);
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(client) = clients.get(&route) {
        return Ok(client.clone());
    }
    let client = route.builder().build()?;
    clients.insert(route, client.clone());
    Ok(client)
}

/// As [`client`], but it also trusts the authorities in `pem`, and is not shared.
pub fn client_trusting(url: &Url, pem: &[u8]) -> reqwest::Result<Client> {
    Route::to(url).builder().tls_certs_merge(Certificate::from_pem_bundle(pem)?).build()
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The wait that `Retry-After` asks for, in seconds or until a date.
pub fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(now).ok(),
    }
}

/// An error with all its causes. HTTP errors keep the useful part, such as "connection refused", in the last.
pub fn describe(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    tls: bool,
    loopback: bool,
}

impl Route {
    fn to(url: &Url) -> Self {
        Self { tls: url.scheme() == "https", loopback: is_loopback(url) }
    }

    fn builder(self) -> ClientBuilder {
        // Fails only if a provider is installed already, which serves as well.
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is small and simple to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("nightcrew/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::custom(within_origin));
        if !self.tls {
            builder = builder.tls_certs_only([]);
        }
        if self.loopback {
            builder = builder.no_proxy();
        }
        builder
    }
}

fn within_origin(attempt: redirect::Attempt) -> redirect::Action {
    let before = attempt.previous();
    let stays = before.iter().all(|url| url.origin() == attempt.url().origin());
    if stays && before.len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}

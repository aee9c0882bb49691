//! An HTTP proxy that connects only to listed hosts. It reads the head of a connection's first request and copies
//! the rest as it is, so a connection never reaches a second host, and TLS is not opened.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::TcpStream;
use url::{Position, Url};

use super::{OnRefusal, connect};
use crate::settings::{AllowedHost, Destination};

const MAX_HEAD: usize = 64 * 1024;
const MAX_HEADERS: usize = 128;

#[derive(Debug, PartialEq)]
struct Request {
    destination: Destination,
    is_tunnel: bool,
    /// What the server is sent first.
    opening: Vec<u8>,
}

#[derive(Debug, PartialEq)]
enum Parsed {
    Request(Request),
    Incomplete,
    Invalid,
}

pub async fn answer(
    mut client: TcpStream,
    hosts: Arc<[AllowedHost]>,
    on_refusal: OnRefusal,
) -> io::Result<()> {
    let mut received = Vec::with_capacity(4096);
    let Request { destination, is_tunnel, opening } = loop {
        if client.read_buf(&mut received).await? == 0 {
            return Ok(());
        }
        match parse(&received) {
            Parsed::Request(request) => break request,
            Parsed::Incomplete if received.len() < MAX_HEAD => {}
            _ => return reject(client, "400 Bad Request", "Expected CONNECT or an http:// URL.").await,
        }
    };
    if !hosts.iter().any(|allowed| allowed.admits(&destination)) {
        on_refusal(&destination);
        let reason = format!("The sandbox refused {destination}, because `allow-hosts` does not list it.");
        return reject(client, "403 Forbidden", &reason).await;
    }
    let mut server = match connect(&destination).await {
        Ok(server) => server,
        Err(error) => {
            let reason = format!("{destination} is allowed, but the runner cannot connect to it: {error}");
            return reject(client, "502 Bad Gateway", &reason).await;
        }
    };
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
    }
    server.write_all(&opening).await?;
    copy_bidirectional(&mut client, &mut server).await.map(drop)
}

async fn reject(mut client: TcpStream, status: &str, reason: &str) -> io::Result<()> {
    let length = reason.len() + 1;
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    client.write_all(format!("{head}{reason}\n").as_bytes()).await?;
    client.shutdown().await?;
    // To close with a body unread would reset the connection, and the client might never see the answer.
    tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
}

fn parse(received: &[u8]) -> Parsed {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    match head.parse(received) {
        Ok(httparse::Status::Complete(length)) => {
            request(&head, &received[length..]).map_or(Parsed::Invalid, Parsed::Request)
        }
        Ok(httparse::Status::Partial) => Parsed::Incomplete,
        Err(_) => Parsed::Invalid,
    }
}

fn request(head: &httparse::Request<'_, '_>, rest: &[u8]) -> Option<Request> {
    let (method, target) = (head.method?, head.path?);
    if method == "CONNECT" {
        let (host, port) = target.rsplit_once(':')?;
        let destination = Destination::new(host, port.parse().ok()?)?;
        return Some(Request { destination, is_tunnel: true, opening: rest.to_vec() });
    }
    let url = Url::parse(target).ok().filter(|url| url.scheme() == "http")?;
    let destination = Destination::new(url.host_str()?, url.port_or_known_default()?)?;
    let (host, path) =
        (&url[Position::BeforeHost..Position::AfterPort], &url[Position::BeforePath..Position::AfterQuery]);
    // The server is asked to close, so that the client comes back here with a request for another host.
    let version = head.version?;
    let mut opening =
        format!("{method} {path} HTTP/1.{version}\r\nHost: {host}\r\nConnection: close\r\n").into_bytes();
    for header in head.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if !["host", "connection", "keep-alive"].contains(&&*name) && !name.starts_with("proxy-") {
            opening.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    opening.extend([&b"\r\n"[..], rest].concat());
    Some(Request { destination, is_tunnel: false, opening })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_request_line_alone_decides_the_destination() {
        let request = |host, port, is_tunnel, opening: &str| {
            let destination = Destination::new(host, port).unwrap();
            Parsed::Request(Request { destination, is_tunnel, opening: opening.into() })
        };
        for (received, expected) in [
            (
                "CONNECT A.test.:443 HTTP/1.1\r\nHost: b.test\r\n\r\nearly",
                request("a.test", 443, true, "early"),
            ),
            ("CONNECT [::1]:81 HTTP/1.0\r\n\r\n", request("[::1]", 81, true, "")),
            (
                "PUT http://b.test@a.test:81/p?q HTTP/1.1\r\nHost: b.test\r\nProxy-Connection: x\r\nA: 1\r\n\r\nbody",
                request(
                    "a.test",
                    81,
                    false,
                    "PUT /p?q HTTP/1.1\r\nHost: a.test:81\r\nConnection: close\r\nA: 1\r\n\r\nbody",
                ),
            ),
            ("GET http://a.test/ HTTP/1.1\r\n", Parsed::Incomplete),
            ("GET / HTTP/1.1\r\nHost: a.test\r\n\r\n", Parsed::Invalid),
            ("CONNECT b.test/.a.test:443 HTTP/1.1\r\n\r\n", Parsed::Invalid),
            ("CONNECT a.test HTTP/1.1\r\n\r\n", Parsed::Invalid),
            ("\u{16}\u{3}\u{1}", Parsed::Invalid),
        ] {
            assert_eq!(parse(received.as_bytes()), expected, "{received}");
        }
    }
}

//! Signs the RS256 JSON Web Tokens with which Google's service accounts and GitHub's Apps prove who they are.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;

/// A token is dated back by this much, in case this machine's clock is ahead of the server's.
const CLOCK_SKEW: Duration = Duration::from_secs(60);
/// GitHub refuses a token that lasts longer.
const LIFETIME: Duration = Duration::from_secs(10 * 60);

pub struct SigningKey(RsaKeyPair);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a private key in PEM form")]
    NotPem,
    #[error("it is not a usable RSA key ({0})")]
    Rejected(ring::error::KeyRejected),
    #[error("the token could not be signed")]
    Signing,
}

impl SigningKey {
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        let pair = match PrivateKeyDer::from_pem_slice(text.trim().as_bytes()).map_err(|_| Error::NotPem)? {
            PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
            other => RsaKeyPair::from_pkcs8(other.secret_der()),
        };
        pair.map(Self).map_err(Error::Rejected)
    }

    /// A token with the object `claims`, which is valid from now on.
    pub fn sign(&self, mut claims: Value) -> Result<String, Error> {
        let issued = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(CLOCK_SKEW);
        claims["iat"] = issued.as_secs().into();
        claims["exp"] = (issued + LIFETIME).as_secs().into();
        let parts = [r#"{"alg":"RS256","typ":"JWT"}"#, &claims.to_string()];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
        let mut signature = vec![0; self.0.public().modulus_len()];
        let random = SystemRandom::new();
        self.0
            .sign(&RSA_PKCS1_SHA256, &random, signed.as_bytes(), &mut signature)
            .map_err(|_| Error::Signing)?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}

//! What proves to a provider whose request it is.

use std::rc::Rc;
use std::time::SystemTime;

use reqwest::Request;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};

use super::sigv4::Signer;
use super::token::{Token, bearer};
use crate::model::failure::Failure;

pub enum Credential {
    None,
    /// A key or token that does not change.
    Header(HeaderName, HeaderValue),
    /// A token that is fetched, and renewed before it ends.
    Token(Rc<Token>),
    Aws(Signer),
}

impl Credential {
    /// Adds the credential to `request`, unless the operator's custom headers already fill its place.
    pub async fn authorize(&self, request: &mut Request) -> Result<(), Failure> {
        let (name, value) = match self {
            Self::None => return Ok(()),
            Self::Aws(signer) => return signer.sign(request, SystemTime::now()),
            Self::Header(name, value) => (name.clone(), value.clone()),
            Self::Token(token) => (AUTHORIZATION, bearer(&token.current().await?)?),
        };
        request.headers_mut().entry(name).or_insert(value);
        Ok(())
    }

    /// Forgets a token that the provider refused. Says whether the next request will carry a new one.
    pub async fn discard_token(&self) -> bool {
        let Self::Token(token) = self else { return false };
        token.discard().await;
        true
    }
}

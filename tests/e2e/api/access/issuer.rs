//! An OpenID Connect issuer on loopback.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{self as schemes, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub struct Issuer {
    pub url: String,
    /// `None` while it is out of order.
    keys: Arc<Mutex<Option<Vec<Value>>>>,
    reads: Arc<Mutex<usize>>,
}

impl Issuer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/realm/", listener.local_addr().unwrap());
        let issuer = Self { url, keys: Arc::default(), reads: Arc::default() };
        let metadata = json!({ "issuer": issuer.url, "jwks_uri": format!("{}keys", issuer.url) });
        let (keys, reads) = (issuer.keys.clone(), issuer.reads.clone());
        let serve_keys = move || {
            *reads.lock().unwrap() += 1;
            let keys = keys.lock().unwrap().clone().map(|keys| Json(json!({ "keys": keys })));
            std::future::ready(keys.ok_or(StatusCode::BAD_GATEWAY))
        };
        let routes = Router::new()
            .route("/realm/.well-known/openid-configuration", get(Json(metadata)))
            .route("/realm/keys", get(serve_keys));
        tokio::spawn(axum::serve(listener, routes).into_future());
        issuer
    }

    pub fn publish(&self, keys: &[&Key]) {
        let strangers = [json!({ "kty": "AKP", "kid": "future" }), json!({ "kty": "RSA", "n": 1 })];
        let all = strangers.into_iter().chain(keys.iter().map(|key| key.public.clone()));
        *self.keys.lock().unwrap() = Some(all.collect());
    }

    pub fn break_down(&self) {
        *self.keys.lock().unwrap() = None;
    }

    pub fn reads(&self) -> usize {
        *self.reads.lock().unwrap()
    }
}

type Signer = Box<dyn Fn(&[u8]) -> Vec<u8>>;

pub struct Key {
    pub header: Value,
    pub public: Value,
    signer: Signer,
}

impl Key {
    pub fn new(algorithm: &str, id: &str) -> Self {
        let (mut public, signer) = match algorithm {
            "RS256" => rsa(&schemes::RSA_PKCS1_SHA256),
            "RS384" => rsa(&schemes::RSA_PKCS1_SHA384),
            "RS512" => rsa(&schemes::RSA_PKCS1_SHA512),
            "PS256" => rsa(&schemes::RSA_PSS_SHA256),
            "PS384" => rsa(&schemes::RSA_PSS_SHA384),
            "PS512" => rsa(&schemes::RSA_PSS_SHA512),
            "ES256" => ecdsa("P-256", &schemes::ECDSA_P256_SHA256_FIXED_SIGNING),
            "ES384" => ecdsa("P-384", &schemes::ECDSA_P384_SHA384_FIXED_SIGNING),
            "EdDSA" => ed25519(),
            "HS256" => hmac(),
            other => panic!("no such algorithm: {other}"),
        };
        // Some issuers publish the modulus with the leading zero of a signed number.
        if matches!(algorithm, "RS512" | "PS512") {
            let modulus = URL_SAFE_NO_PAD.decode(public["n"].as_str().unwrap()).unwrap();
            public["n"] = encode([vec![0], modulus].concat()).into();
        }
        (public["kid"], public["alg"]) = (id.into(), algorithm.into());
        Self { header: json!({ "alg": algorithm, "kid": id }), public, signer }
    }

    pub fn sign(&self, claims: &Value) -> String {
        let message = format!("{}.{}", encode(self.header.to_string()), encode(claims.to_string()));
        format!("{message}.{}", encode((self.signer)(message.as_bytes())))
    }
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// `ring` can't generate RSA keys. This one was made for these tests and protects nothing.
fn rsa(padding: &'static dyn schemes::RsaEncoding) -> (Value, Signer) {
    let pair = RsaKeyPair::from_pkcs8(include_bytes!("test-issuer-rsa.der")).unwrap();
    let schemes::RsaPublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
    let sign = move |message: &[u8]| {
        let mut signature = vec![0; pair.public().modulus_len()];
        pair.sign(padding, &SystemRandom::new(), message, &mut signature).unwrap();
        signature
    };
    (json!({ "kty": "RSA", "n": encode(n), "e": encode(e) }), Box::new(sign))
}

fn ecdsa(curve: &str, scheme: &'static schemes::EcdsaSigningAlgorithm) -> (Value, Signer) {
    let random = SystemRandom::new();
    let private = EcdsaKeyPair::generate_pkcs8(scheme, &random).unwrap();
    let pair = EcdsaKeyPair::from_pkcs8(scheme, private.as_ref(), &random).unwrap();
    let point = &pair.public_key().as_ref()[1..];
    let (x, y) = point.split_at(point.len() / 2);
    let public = json!({ "kty": "EC", "crv": curve, "x": encode(x), "y": encode(y) });
    (public, Box::new(move |message| pair.sign(&random, message).unwrap().as_ref().into()))
}

fn ed25519() -> (Value, Signer) {
    let pair = Ed25519KeyPair::from_seed_unchecked(&rand::random::<[u8; 32]>()).unwrap();
    let public = json!({ "kty": "OKP", "crv": "Ed25519", "x": encode(pair.public_key()) });
    (public, Box::new(move |message| pair.sign(message).as_ref().into()))
}

fn hmac() -> (Value, Signer) {
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, b"shared");
    let sign = move |message: &[u8]| ring::hmac::sign(&key, message).as_ref().into();
    (json!({ "kty": "oct", "k": encode("shared") }), Box::new(sign))
}

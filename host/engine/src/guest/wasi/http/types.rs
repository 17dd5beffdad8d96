//! The plain types of `wasi:http`.

use hibernal_snapshot::{record, variant};
use serde::{Deserialize, Serialize};

variant! {
    #[derive(Clone, Serialize, Deserialize)]
    pub enum Method { Get, Head, Post, Put, Delete, Connect, Options, Trace, Patch, Other(String) }

    #[derive(Clone, Serialize, Deserialize)]
    pub enum Scheme { Http, Https, Other(String) }

    pub enum HeaderError { InvalidSyntax, Forbidden, Immutable }

    #[derive(Debug, Clone, Serialize, Deserialize)]
    #[allow(clippy::enum_variant_names)]
    pub enum ErrorCode {
        DnsTimeout, DnsError(DnsError), DestinationNotFound, DestinationUnavailable,
        DestinationIpProhibited, DestinationIpUnroutable, ConnectionRefused, ConnectionTerminated,
        ConnectionTimeout, ConnectionReadTimeout, ConnectionWriteTimeout, ConnectionLimitReached,
        TlsProtocolError, TlsCertificateError, TlsAlertReceived(TlsAlert), HttpRequestDenied,
        HttpRequestLengthRequired, HttpRequestBodySize(Option<u64>), HttpRequestMethodInvalid,
        HttpRequestUriInvalid, HttpRequestUriTooLong, HttpRequestHeaderSectionSize(Option<u32>),
        HttpRequestHeaderSize(Option<FieldSize>), HttpRequestTrailerSectionSize(Option<u32>),
        HttpRequestTrailerSize(FieldSize), HttpResponseIncomplete,
        HttpResponseHeaderSectionSize(Option<u32>), HttpResponseHeaderSize(FieldSize),
        HttpResponseBodySize(Option<u64>), HttpResponseTrailerSectionSize(Option<u32>),
        HttpResponseTrailerSize(FieldSize), HttpResponseTransferCoding(Option<String>),
        HttpResponseContentCoding(Option<String>), HttpResponseTimeout, HttpUpgradeFailed,
        HttpProtocolError, LoopDetected, ConfigurationError, InternalError(Option<String>),
    }
}

record! {
    #[derive(Debug, Clone, Serialize, Deserialize)]
    pub struct DnsError {
        rcode: Option<String>,
        info_code: Option<u16>,
    }

    #[derive(Debug, Clone, Serialize, Deserialize)]
    pub struct TlsAlert {
        alert_id: Option<u8>,
        alert_message: Option<String>,
    }

    #[derive(Debug, Clone, Serialize, Deserialize)]
    pub struct FieldSize {
        field_name: Option<String>,
        field_size: Option<u32>,
    }
}

impl Method {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
            Self::Options => "OPTIONS",
            Self::Trace => "TRACE",
            Self::Patch => "PATCH",
            Self::Other(name) => name,
        }
    }
}

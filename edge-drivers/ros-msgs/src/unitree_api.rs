messages! {
    #[derive(Copy)]
    "unitree_api/msg/RequestIdentity" => RequestIdentity {
        id: i64,
        api_id: i64,
    }

    #[derive(Copy)]
    "unitree_api/msg/RequestLease" => RequestLease {
        id: i64,
    }

    #[derive(Copy)]
    "unitree_api/msg/RequestPolicy" => RequestPolicy {
        priority: i32,
        noreply: bool,
    }

    #[derive(Copy)]
    "unitree_api/msg/RequestHeader" => RequestHeader {
        identity: RequestIdentity,
        lease: RequestLease,
        policy: RequestPolicy,
    }

    "unitree_api/msg/Request" => Request {
        header: RequestHeader,
        parameter: String,
        #[serde(with = "crate::cdr::bytes")]
        binary: Vec<u8>,
    }

    #[derive(Copy)]
    "unitree_api/msg/ResponseStatus" => ResponseStatus {
        code: i32,
    }

    #[derive(Copy)]
    "unitree_api/msg/ResponseHeader" => ResponseHeader {
        identity: RequestIdentity,
        status: ResponseStatus,
    }

    "unitree_api/msg/Response" => Response {
        header: ResponseHeader,
        data: String,
        binary: Vec<i8>,
    }
}

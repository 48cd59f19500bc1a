import { retryWithToken } from "./token.js";

retryWithToken();

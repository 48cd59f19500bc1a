// The token is kept in session storage, which belongs to one tab and one port. A cookie would go
// to every server on localhost.

const KEY = "token";

/** Moves the token from the address bar to this tab's storage. */
export function takeToken() {
  const token = new URLSearchParams(location.search).get(KEY) ?? "";
  sessionStorage.setItem(KEY, token);
  history.replaceState(null, "", "/");
  return token;
}

/** After a reload, asks for the page again with the stored token, unless one was just refused. */
export function retryWithToken() {
  const token = sessionStorage.getItem(KEY);
  if (token && !location.search) {
    location.replace(`/?${new URLSearchParams({ [KEY]: token })}`);
  }
}

// The token lives as long as its tab, unless its owner asks to stay signed in. Open tabs share it,
// so that a link opens in a new one.
import { Store } from "./store";

const KEY = "weir.token";
const tabs = new BroadcastChannel(KEY);

export const credentials = new Store<{ token: string | null; refusal?: string }>({
  token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
});

export const currentToken = () => credentials.value.token;

export function signIn(token: string, stay = false) {
  // Nothing else fits into a header.
  if (!/^[!-~]+$/.test(token)) return signOut("a token is one word of ASCII letters, digits and signs");
  sessionStorage.setItem(KEY, token);
  if (stay) localStorage.setItem(KEY, token);
  credentials.set({ token });
}

export function signOut(refusal?: string) {
  tabs.postMessage({ ended: currentToken() });
  forget(refusal);
}

function forget(refusal?: string) {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  credentials.set({ token: null, refusal });
}

function takeFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  history.replaceState(null, "", location.pathname + location.search);
  // A token has no spaces, so one stands for a plus sign that nobody escaped.
  signIn(token.replaceAll(" ", "+"));
}

tabs.onmessage = ({ data }) => {
  const token = currentToken();
  if (data.wanted && token) tabs.postMessage({ offered: token });
  if (data.offered && !token) signIn(data.offered);
  if (token && data.ended === token) forget();
};
addEventListener("hashchange", takeFromLink);
takeFromLink();
if (!currentToken()) tabs.postMessage({ wanted: true });

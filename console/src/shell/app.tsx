import { useEffect, useErrorBoundary } from "preact/hooks";
import { useQuery } from "../api/use-query";
import { Empty, Failure, Loaded } from "../ui/states";
import { Toasts } from "../ui/toasts";
import { Header } from "./header";
import { href, navigate, useRoute } from "./router";
import { menuOf, SECTIONS } from "./sections";
import { openSession, SessionContext, useSession } from "./session";
import { SignIn } from "./sign-in";
import { useStore } from "./store";
import { credentials } from "./token";

export function App() {
  const { token, refusal } = useStore(credentials);
  return token ? <SignedIn key={token} /> : <SignIn refusal={refusal} />;
}

function SignedIn() {
  const { segments } = useRoute();
  return (
    <Loaded query={useQuery("session", openSession)}>
      {(session) => (
        <SessionContext.Provider value={session}>
          <Header />
          <main id="main" tabIndex={-1}>
            <Routed key={segments[0]} />
          </main>
          <Toasts />
        </SessionContext.Provider>
      )}
    </Loaded>
  );
}

function Routed() {
  const session = useSession();
  const [path, id] = useRoute().segments;
  const [crash] = useErrorBoundary(console.error);
  const home = href([menuOf(session)[0]?.path ?? "api"]);
  useEffect(() => {
    if (!path) navigate(home, { replace: true });
  }, [path, home]);
  if (crash) return <Failure error={crash} />;
  if (!path) return null;

  const section = SECTIONS.find((it) => it.path === path);
  if (section && session.may(...section.needs)) {
    return id && section.Detail ? <section.Detail key={id} id={id} /> : <section.Page id={id} />;
  }
  return (
    <Empty title={section ? `${section.title} is not open to your token` : "There is no such page"}>
      <p>
        You are {session.me.user}, with the role {session.me.role}.
      </p>
      <a class="button" href={home}>
        Go to your first page
      </a>
    </Empty>
  );
}

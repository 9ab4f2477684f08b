import { fieldsOf } from "../ui/forms";
import { Logo } from "../ui/icons";
import { Failure } from "../ui/states";
import { signIn } from "./token";

export function SignIn({ refusal }: { refusal?: string }) {
  function submit(event: Event) {
    const { token = "", stay } = fieldsOf(event);
    signIn(token.trim().replace(/^Bearer\s+/i, ""), !!stay);
  }
  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={submit}>
        <h1 class="row">
          <Logo /> Sign in to Weir
        </h1>
        <Failure error={refusal ? new Error(refusal) : undefined} />
        <label class="field">
          Token
          <input name="token" type="password" required autocomplete="off" ref={(input) => input?.focus()} />
        </label>
        <label class="row">
          <input name="stay" type="checkbox" /> Stay signed in on this browser
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted small">
          <code>weir up</code> prints a link that signs in. An admin makes tokens with{" "}
          <code>weir token create</code>.
        </p>
      </form>
    </main>
  );
}

import { signIn } from "../api.js";
import { h } from "../dom.js";
import { field, form, input, submitter } from "../forms.js";
import { code, failure } from "../parts.js";

/** @param {unknown} [problem] Why the last session cannot be used. */
export function signInPage(problem) {
  const token = input("token", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const hint = ["The first is in the file ", code("token"), ", in the server's data folder."];
  return h(
    "main",
    "sign-in card stack",
    h("div", "brand", h("img", { src: "icon.svg", alt: "" }), "hibernal"),
    h("h1", "", "Sign in"),
    problem ? failure(problem) : null,
    form(field("API token", token, hint), submitter("Sign in"), async (values) => {
      await signIn(values.token.trim());
      location.reload();
    }),
  );
}

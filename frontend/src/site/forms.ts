/** Behavior of every POST form: it is submitted once, and a rejected one keeps its values and shows its error. */

import { isRepeatedClick, queryAll } from "../dom";

const STORAGE_KEY = "gusset-submitted-form";
/** A stopped navigation fires no event, so forms are enabled again after this long. The server drops duplicates. */
const SUBMIT_LOCK_MS = 10_000;
const UNSAVED_INPUT_TYPES = new Set(["button", "file", "hidden", "password", "submit"]);

type FormControl = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

interface SubmittedForm {
  pageUrl: string;
  actionUrl: string | null;
  /** The position among the page's POST forms that have the same action. */
  formIndex: number;
  popoverId: string | undefined;
  values: [name: string, value: string][];
}

let lockExpiryTime = 0;

function getPageUrl(): string {
  return location.pathname + location.search;
}

/** Reads attributes, because a control named "action" or "method" shadows the form's property. */
function findPostForms(actionUrl: string | null): HTMLFormElement[] {
  return queryAll<HTMLFormElement>("form[method=post]").filter((form) => form.getAttribute("action") === actionUrl);
}

function getSavedControls(form: HTMLFormElement): FormControl[] {
  return ([...form.elements] as FormControl[]).filter(({ name, type }) => name && !UNSAVED_INPUT_TYPES.has(type));
}

function isCheckable(control: FormControl): control is HTMLInputElement {
  return control.type === "checkbox" || control.type === "radio";
}

function saveSubmittedForm(form: HTMLFormElement, submitter: HTMLElement | null): void {
  const actionUrl = form.getAttribute("action");
  const submittedForm: SubmittedForm = {
    pageUrl: getPageUrl(),
    actionUrl,
    formIndex: findPostForms(actionUrl).indexOf(form),
    popoverId: submitter?.closest("[popover]")?.id,
    values: getSavedControls(form)
      .filter((control) => !isCheckable(control) || control.checked)
      .map(({ name, value }) => [name, value]),
  };
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(submittedForm));
}

function restoreValues(form: HTMLFormElement, values: SubmittedForm["values"]): void {
  const valuesByName = Map.groupBy(values, ([name]) => name);
  for (const control of getSavedControls(form)) {
    const entries = valuesByName.get(control.name) ?? [];
    if (isCheckable(control)) {
      control.checked = entries.some(([, value]) => value === control.value);
      continue;
    }
    const value = entries.shift()?.[1] ?? control.value;
    if (value !== control.value) control.closest("details")?.setAttribute("open", "");
    control.value = value;
  }
}

/** After the server has redirected a rejected form to its page, refills it and moves the error message into it. */
function restoreRejectedForm(): void {
  const submittedForm = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null") as SubmittedForm | null;
  sessionStorage.removeItem(STORAGE_KEY);
  const message = document.querySelector("[data-message].error");
  if (!message || submittedForm?.pageUrl !== getPageUrl()) return;
  const form = findPostForms(submittedForm.actionUrl).at(submittedForm.formIndex);
  if (!form) return;
  restoreValues(form, submittedForm.values);
  const popover = document.getElementById(submittedForm.popoverId ?? "");
  popover?.showPopover();
  // A form that is only a button has no room for a message.
  if (popover ?? form.matches(".panel, .stack")) (popover ?? form).prepend(message);
}

function handleSubmit(event: SubmitEvent): void {
  const form = event.target as HTMLFormElement;
  if (event.defaultPrevented || !form.matches("[method=post]")) return;
  if (performance.now() < lockExpiryTime) {
    event.preventDefault();
    return;
  }
  lockExpiryTime = performance.now() + SUBMIT_LOCK_MS;
  saveSubmittedForm(form, event.submitter);
}

/** The second click of a double click can land on the next page, where a different button is under the pointer. */
function ignoreRepeatedClick(event: MouseEvent): void {
  const button = (event.target as Element).closest("button");
  const isPostButton = button?.type === "submit" && button.form?.matches("[method=post]");
  if (isRepeatedClick(event) && (isPostButton || button?.popoverTargetElement)) event.preventDefault();
}

/** Shows each `data-shown-for="field:a b"` element only while that form field has one of those values. */
function updateConditionalElements(): void {
  for (const element of queryAll("[data-shown-for]")) {
    const [fieldName, values] = (element.dataset.shownFor ?? "").split(":");
    const value = new FormData(element.closest("form") ?? undefined).get(fieldName);
    element.hidden = !values.split(" ").includes(value as string);
  }
}

export function initializeForms(): void {
  addEventListener("click", ignoreRepeatedClick);
  addEventListener("submit", handleSubmit);
  addEventListener("pageshow", () => (lockExpiryTime = 0));
  addEventListener("change", updateConditionalElements);
  for (const form of queryAll<HTMLFormElement>("[data-submit-on-change]")) form.onchange = () => form.requestSubmit();
  for (const input of queryAll<HTMLInputElement>("input[readonly]")) input.onfocus = () => input.select();
  // These pages can be the response to a POST. This makes a reload of them a GET.
  if (document.querySelector("[data-secret], [data-reload-as-get]")) history.replaceState(null, "", location.href);
  restoreRejectedForm();
  updateConditionalElements();
  document.querySelector("[data-message].error, form .notice.error, .errorlist, [data-secret]")?.scrollIntoView({
    block: "center",
  });
}

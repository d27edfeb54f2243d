/** The table in which the user maps the classes in label files to the project's labels. */

import { createElement, getElementById, queryAll, setChildren } from "../dom";

const LEAVE_OUT = "none";

/** Shows a menu for each class. A label id is 0 to leave the class out, or undefined if the user must choose. */
export function renderClassTable(classes: [string, number | undefined][], labelNames: string[]): void {
  const choices = [["", "Choose…"], ...labelNames.map((name) => [name, name]), [LEAVE_OUT, "Leave out"]];
  const rows = classes.map(([className, labelId]) => {
    const menu = createElement(
      "select",
      { required: true, ariaLabel: `Label for ${className}` },
      ...choices.map(([value, text]) => createElement("option", { value }, text)),
    );
    menu.dataset.class = className;
    menu.value = labelId === undefined ? "" : (labelNames[labelId - 1] ?? LEAVE_OUT);
    return createElement("tr", {}, createElement("td", {}, className), createElement("td", {}, menu));
  });
  setChildren(getElementById("class-rows"), ...rows);
  getElementById("classes").hidden = !rows.length;
}

export function getClassMapping(): Record<string, string> {
  const menus = queryAll<HTMLSelectElement>("[data-class]").filter((menu) => menu.value);
  return Object.fromEntries(menus.map((menu) => [menu.dataset.class ?? "", menu.value]));
}

export function setClassTableDisabled(isDisabled: boolean): void {
  for (const menu of queryAll<HTMLSelectElement>("[data-class]")) menu.disabled = isDisabled;
}

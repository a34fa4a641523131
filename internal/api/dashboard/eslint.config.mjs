import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  {
    rules: {
      "eqeqeq": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Names must stay text: use dom.js." }))],
      "no-shadow": "error",
      "no-undef": "off", // tsc knows the browser's globals
      "prefer-const": "error",
    },
  },
];

// What the port that served the page takes. serve gives port-of-serve.js in this file's place.

/** @type {boolean} */
export const takesTokens = false;

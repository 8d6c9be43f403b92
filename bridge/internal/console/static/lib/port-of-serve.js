export const takesTokens = true;

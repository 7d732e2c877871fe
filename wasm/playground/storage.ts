// The small things that the page keeps in the browser. Workspaces are on the shelf.

type Key = "current" | "language" | "theme" | "passed" | "history";

/** Runs an access to storage, which browsers may forbid altogether, or find no room for. */
export function attempt<T>(access: () => T): T | undefined {
  try {
    return access();
  } catch {
    return undefined;
  }
}

export function recall(key: Key): string | undefined {
  return attempt(() => sessionStorage.getItem(`podfit.${key}`) ?? localStorage.getItem(`podfit.${key}`)) ?? undefined;
}

/** Each tab has its own current workspace, and a new tab starts with the one that was used last. */
export function remember(key: Key, value: string): void {
  if (key === "current") attempt(() => { sessionStorage.setItem(`podfit.${key}`, value); });
  attempt(() => { localStorage.setItem(`podfit.${key}`, value); });
}

export function recallList(key: "passed" | "history"): string[] {
  const value = attempt((): unknown => JSON.parse(recall(key) ?? "[]"));
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}

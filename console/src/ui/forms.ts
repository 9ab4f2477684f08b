/** Stops a form from being sent, and returns its fields with that of the button that was pressed. */
export function fieldsOf(event: Event): Record<string, string | undefined> {
  event.preventDefault();
  const data = new FormData(event.currentTarget as HTMLFormElement, (event as SubmitEvent).submitter);
  return Object.fromEntries([...data].map(([name, value]) => [name, String(value)]));
}

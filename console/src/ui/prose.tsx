/** The API marks code with backticks, in its messages and in its document. */
export function Prose({ text = "" }: { text?: string }) {
  const pieces = text.split(/`([^`]+)`/);
  return <>{pieces.map((piece, place) => (place % 2 ? <code key={place}>{piece}</code> : piece))}</>;
}

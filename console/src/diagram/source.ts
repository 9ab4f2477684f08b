/** A BPMN file's text, by its byte order mark or else its XML declaration. */
export function decodeXml(buffer: ArrayBuffer): string {
  const bytes = new Uint8Array(buffer);
  const start = String.fromCharCode(...bytes.subarray(0, 200));
  const declared = /^\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)/.exec(start)?.[1] ?? "utf-8";
  // A declaration that reads as ASCII is not in UTF-16, whatever it says.
  let encoding = /^utf-?16/i.test(declared) ? "utf-8" : declared;
  if (start.startsWith("\xff\xfe") || start.startsWith("<\0")) encoding = "utf-16le";
  if (start.startsWith("\xfe\xff") || start.startsWith("\0<")) encoding = "utf-16be";
  try {
    return new TextDecoder(encoding).decode(bytes);
  } catch {
    return new TextDecoder().decode(bytes);
  }
}

import type { Schemas } from "../../api/types";
import { When } from "../../ui/when";

export function Remark({ comment }: { comment: Schemas["Comment"] }) {
  return (
    <blockquote>
      <b>{comment.user}</b>{" "}
      <span class="muted">
        <When time={comment.createdAt} />
      </span>
      <p class="message">{comment.text}</p>
    </blockquote>
  );
}

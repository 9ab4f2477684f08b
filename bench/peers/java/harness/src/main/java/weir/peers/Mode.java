package weir.peers;

/** Where an engine commits. */
enum Mode {
  /** After every task, as Weir does. */
  ASYNC,
  /** Only when the instance waits or ends. */
  SYNC;

  /** How the models mark a task as a job. */
  static final String ASYNC_ATTRIBUTE = " activiti:async=\"true\"";

  String rewrite(String xml) {
    return this == SYNC ? xml.replace(ASYNC_ATTRIBUTE, "") : xml;
  }
}

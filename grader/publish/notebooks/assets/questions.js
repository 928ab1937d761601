// A prediction or a quiz. Answers are kept in the browser, or on the server if it shows the lesson, and every block of a lesson shows the same count.
figure("questions", ({ lesson, questions, ids }) => {
  const answer = (id) => globalThis.courseQuizAnswer?.(id) ?? remembered(`course:${lesson}:${id}`);
  const read = (id) => JSON.parse(answer(id).get());
  const progress = h("p", { class: "progress" });
  const count = () => {
    const done = ids.filter((id) => read(id) !== null).length;
    progress.textContent = `${done} of ${ids.length} questions answered in this lesson`;
  };
  count();
  addEventListener("course-answered", count);

  function block({ id, ask, choices }) {
    const { state, watch, option } = reactive({ chosen: read(id) });
    const reply = h("p", { class: "readout", role: "status" });
    watch(() => {
      const choice = choices[state.chosen];
      if (!choice) return;
      reply.classList.toggle("right", choice.right);
      reply.replaceChildren(h("strong", {}, choice.right ? "✓ Yes. " : "✗ Not quite. "), h("span", { markup: choice.why }));
      answer(id).set(String(state.chosen));
      dispatchEvent(new Event("course-answered"));
    });
    return h(
      "div",
      { class: "question", role: "group", "aria-labelledby": id },
      h("p", { id }, h("strong", { markup: ask })),
      choices.map((choice, index) => option("chosen", index, { markup: choice.text })),
      reply,
    );
  }
  return [questions.map(block), progress];
});

//! A task's question, and who is there to answer it.

use leo_events::EventKind;
use tokio::sync::oneshot;

use super::Inbox;
use super::inbox::State;

pub(super) struct Question {
    text: String,
    answer: oneshot::Sender<String>,
}

/// While one is held, someone can answer questions although standard input has ended.
#[must_use]
pub struct Attendance(Inbox);

impl Drop for Attendance {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.attendants -= 1;
        state.drop_unanswerable_question();
        self.0.changed.notify_one();
    }
}

impl Inbox {
    pub fn attend(&self) -> Attendance {
        self.state().attendants += 1;
        Attendance(self.clone())
    }

    /// Whether anybody could answer a question.
    pub fn is_attended(&self) -> bool {
        self.state().is_attended()
    }

    /// The question or plan that the next line would answer.
    pub fn pending_question(&self) -> Option<String> {
        self.state().pending_question().map(Into::into)
    }

    /// Whether the pending question is one for yes or no, as a plan is.
    pub fn awaits_approval(&self) -> bool {
        let state = self.state();
        let question = state.pending_question();
        question.is_some_and(|question| question.ends_with("(yes/no)"))
    }

    /// Answers `question` if it is still the pending one, and says whether it was. Unlike a line,
    /// a late answer can neither approve another plan nor become an order.
    pub fn answer_from(&self, by: &str, question: &str, answer: &str) -> bool {
        let mut state = self.state();
        state.pending_question() == Some(question)
            && self.answer_locked(&mut state, Some(by), answer)
    }

    pub(super) fn answer_locked(&self, state: &mut State, by: Option<&str>, line: &str) -> bool {
        if state.pending_question().is_none() {
            return false;
        }
        let Some(running) = &mut state.running else {
            return false;
        };
        self.note(by, line);
        running.answered_by = by.map(Into::into);
        let question = running.question.take();
        question.is_some_and(|question| question.answer.send(line.into()).is_ok())
    }

    /// Puts a question, whose answer is the next line of text. The channel closes when nobody is
    /// there to give one.
    pub(crate) fn ask(&self, text: String) -> oneshot::Receiver<String> {
        let (answer, answered) = oneshot::channel();
        let mut state = self.state();
        self.events.emit(EventKind::Question { text: text.clone() });
        if state.is_attended() {
            state.running.get_or_insert_default().question = Some(Question { text, answer });
        }
        answered
    }
}

impl State {
    pub fn is_attended(&self) -> bool {
        !self.input_ended || self.attendants > 0
    }

    pub fn drop_unanswerable_question(&mut self) {
        if !self.is_attended()
            && let Some(running) = &mut self.running
        {
            running.question = None;
        }
    }

    fn pending_question(&self) -> Option<&str> {
        let running = self.running.as_ref()?;
        let question = running.question.as_ref()?;
        (running.ended.is_none() && !question.answer.is_closed()).then_some(&question.text)
    }
}

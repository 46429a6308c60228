// A question with a few answers. An answer is typed and then sent with Enter, so no single stray key can give one.
import { bold, cyan, fit, plain, wrap } from './style.js';

export interface Choice {
  key: string;
  label: string;
  /** Other words that select this choice. */
  words?: string[];
  /** Whether the user may type more text after the choice. */
  takesText?: boolean;
}

export interface Question {
  title: string;
  /** If there are no choices, any text is an answer. */
  choices: Choice[];
}

export interface Answer {
  key: string;
  text: string;
}

export const yes = (label: string): Choice => ({ key: 'y', words: ['yes'], label });
export const no = (label: string, takesText = false): Choice => ({ key: 'n', words: ['no'], label, takesText });

/** Returns undefined if the text is not an answer to the question. */
export function parseAnswer({ choices }: Question, typed: string): Answer | undefined {
  if (!choices.length) return typed.trim() ? { key: '', text: typed.trim() } : undefined;
  const [, word = '', text = ''] = /^(\w+)(?:[,.:]?\s+(.*))?$/s.exec(typed.trim()) ?? [];
  const choice = choices.find(({ key, words = [] }, index) =>
    [key, ...words, String(index + 1)].includes(word.toLowerCase()),
  );
  return choice && (choice.takesText || !text) ? { key: choice.key, text } : undefined;
}

/** Returns the text that Up or Down puts in the editor: the key of the previous or the next choice. */
export function adjacentChoice(question: Question, typed: string, step: 1 | -1): string {
  const { choices } = question;
  const at = choices.findIndex(({ key }) => key === parseAnswer(question, typed)?.key);
  const choice = choices.at(at < 0 ? Math.min(step, 0) : (at + step) % choices.length);
  return `${choice?.key}${choice?.takesText ? ' ' : ''}`;
}

export function questionRows(question: Question, chosen: Answer | undefined, width: number): string[] {
  const choices = question.choices.map(({ key, label }) => {
    const text = fit(plain(label), width - key.length - 4);
    return key === chosen?.key ? cyan(`▸ ${key}  ${text}`) : `  ${bold(key)}  ${text}`;
  });
  return [...wrap(bold(plain(question.title)), width), ...choices];
}

export const howToAnswer = ({ choices }: Question): string =>
  `Type an answer${choices.length ? ' or use ↑ ↓' : ''}, then Enter`;

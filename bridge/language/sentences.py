"""Sentences that the bridge writes in English, into records and refusals."""

SENTENCES = {
    # Records
    "Finished": "已完成",
    "Finished, confirmed by Dataphin": "已完成，经 Dataphin 确认",
    "Its task has succeeded since, confirmed by Dataphin": "其任务此后已成功，经 Dataphin 确认",
    "The mask ran out": "屏蔽已到期",
    "Ended, open for 30 days: recovery unconfirmed": "已持续 30 天而结束：未确认恢复",
    "Ended, silent for {period}: recovery unconfirmed": "{period}无消息而结束：未确认恢复",
    "Ended, fired again after {period}: recovery unconfirmed": "{period}后再次触发而结束：未确认恢复",
    "Cleared by {user}: {text}": "由 {user} 清除：{text}",
    "Cleared by {user}": "由 {user} 清除",
    "Not cleared by {user}, since it had fired again: {text}": "告警已再次触发，{user} 的清除未生效：{text}",
    "Not cleared by {user}, since it had fired again": "告警已再次触发，{user} 的清除未生效",
    # Actions
    "It ended at {time}. `alarm-bridge active` lists the open alarms.": "该告警已于 {time} 结束。",
    "It has just ended. `alarm-bridge active` lists the open alarms.": "该告警刚刚结束。",
    "It has fired again since you looked. Clear it again if it is over.": "该告警刚刚再次触发。如已恢复，请再次清除。",
    "{user} owns it; release it first.": "{user} 正在负责，请先释放。",
    "You own it already.": "你已经是负责人。",
    "Nobody owns it.": "该告警没有负责人。",
    "It is not masked.": "该告警未被屏蔽。",
    "It is an information event, not an alarm.": "这是信息事件，不是告警。",
    "A comment needs text": "请填写备注内容",
    "This needs the role {role}, and the token has {other}": "此操作需要 {role} 角色，而令牌的角色是 {other}",
    "Sign in again, in another tab, and then confirm.": "请在另一个标签页重新登录，然后再确定。",
    # Questions
    "No alarm has the root {root}. {advice}": "没有根告警为 {root} 的告警。它可能已超过保留期，或已被迟到的完成消息撤销。",
    "{text} is not a time such as {examples}": "{text} 不是有效的时间，例如 2h、03:00、12-31 03:00 或 2026-12-31 03:00",
    "The span is empty: since ({since}) is after until ({until})": "时间范围为空：起始时间（{since}）晚于结束时间（{until}）",
    "That moment is in the future": "该时刻还未到来",
    "That moment is past retention": "该时刻已超过保留期",
    "The cursor is not one that `history` gave": "翻页位置无效",
    "{field} cannot be {value}": "{field} 不能是 {value}",
    "The imported dependencies do not name {task}": "导入的依赖关系中没有 {task}",
    # Outages
    "{store} is locked by another writer": "{store} 被其他进程锁定",
    "{store} was deleted, moved or replaced while it was in use": "{store} 在使用中被删除、移动或替换",
    "Cannot write to {store}: {error}. Check that the disk has room, {advice}": "无法写入 {store}：{error}。请检查磁盘空间。",
    "Cannot use {store} as a store: {error}": "无法将 {store} 用作存储：{error}",
    "{server} at {address} is not answering ({error})": "{address} 上的 {server} 没有响应（{error}）",
}

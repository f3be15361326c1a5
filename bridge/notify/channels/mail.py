"""E-mail, through an SMTP server."""

import asyncio
import ipaddress
import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path
from typing import Annotated, Literal, Self

import aiohttp
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from bridge.language.inert import inert
from bridge.notify.channels.base import ANSWER_WITHIN, Channel, NotSent, Rate, Secret
from bridge.notify.message import Message

Address = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9._+'-]+@[A-Za-z0-9.-]+$")]
Addresses = Annotated[list[Address], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]
_TLS_PORT = 465


class Mail(Channel):
    rates = (Rate(30, 60),)

    host: str = Field(pattern=r"^([A-Za-z0-9._-]+|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:]*)$")
    port: int = Field(587, gt=0, lt=2**16)
    sender: Address = Field(alias="from")
    to: Addresses = Field(min_length=1, max_length=50)
    tls: Literal["starttls", "tls", "none"] | None = None
    ca: Path | None = None
    user: str | None = None
    password: Secret | None = None

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        is_local = self.host == "localhost"
        with suppress(ValueError):
            is_local = ipaddress.ip_address(self.host).is_loopback
        self.tls = self.tls or ("tls" if self.port == _TLS_PORT else "none" if is_local else "starttls")
        if bool(self.user) != bool(self.password):
            raise ValueError("give both user and password, or neither")
        if self.password and self.tls == "none" and not is_local:
            raise ValueError("a password is sent only over TLS")
        return self

    @property
    def destination(self) -> str:
        return f"{self.host} {self.sender} {self.to}"

    async def send(self, message: Message, http: aiohttp.ClientSession) -> str | None:
        try:
            refused = await asyncio.wait_for(asyncio.to_thread(self._deliver, self._mail(message)), ANSWER_WITHIN)
        except smtplib.SMTPResponseException as error:
            raise NotSent(f"the mail server answered {error.smtp_code}") from None
        except smtplib.SMTPRecipientsRefused:
            raise NotSent("the mail server refused every recipient") from None
        except smtplib.SMTPNotSupportedError:
            raise NotSent("the mail server offers no STARTTLS, or no sign-in") from None
        except ssl.SSLCertVerificationError:
            raise NotSent("the mail server's certificate is not trusted: give its authority as ca") from None
        except (OSError, UnicodeError) as error:
            raise NotSent(f"the mail server cannot be reached ({type(error).__name__})") from None
        if all(address in refused for address in self.to) or any(refused.get(each, 500) < 500 for each in self.to):
            raise NotSent("the mail server refused the recipients, or one of them for now")
        return f"the mail server refused {len(refused)} of the recipients" if refused else None

    def _mail(self, message: Message) -> EmailMessage:
        domain = self.sender.partition("@")[2]
        mail = EmailMessage()
        mail["From"] = self.sender
        mail["To"] = ", ".join(self.to)
        if copies := [address for address in message.mentions if address not in self.to]:
            mail["Cc"] = ", ".join(copies)
        # The library would decode an encoded word in an alert's text, line breaks and all.
        mail["Subject"] = inert(message.headline).replace("=?", "= ?")
        mail["Date"] = formatdate(message.time)
        mail["Message-ID"] = f"<{message.id}@{domain}>"
        mail["Auto-Submitted"] = "auto-generated"
        if message.labels:
            mail["References"] = f"<{message.incident_ids[0]}@{domain}>"
        mail.set_content(message.text(), cte="quoted-printable")
        return mail

    def _deliver(self, mail: EmailMessage) -> dict[str, int]:
        """Returns the code for each recipient that was refused."""
        context = None if self.tls == "none" else ssl.create_default_context(cafile=self.ca)
        if self.tls == "tls":
            server: smtplib.SMTP = smtplib.SMTP_SSL(self.host, self.port, timeout=ANSWER_WITHIN, context=context)
        else:
            server = smtplib.SMTP(self.host, self.port, timeout=ANSWER_WITHIN)
        with closing(server):
            if self.tls == "starttls":
                server.starttls(context=context)
            if self.user and self.password:
                server.login(self.user, self.password.get_secret_value())
            refused = server.send_message(mail)
            with suppress(OSError):
                server.quit()
        return {address: code for address, (code, _) in refused.items()}
